from emostore.sharing.delivery import exclusive as exclusive
