from emostore.store.zarr_form import ZarrWriter as ZarrWriter
