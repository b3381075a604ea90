from emostore.store.files import Folder as Folder
