from emostore.store.remote import Bucket as Bucket
