from emostore.store.zarr_form import ROOT as ROOT
from emostore.store.zarr_form import documents as documents
