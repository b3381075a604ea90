from emostore.store.arrays import TreeWriter as TreeWriter
