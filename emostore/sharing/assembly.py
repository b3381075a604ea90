from emostore.sharing.delivery import build as build
