"""The user's own judgements of a sample of uses, and what follows from them. See `docs/codes.md`.

`sampling` orders the uses for a sheet, and recognises such a sample when it comes back. `answers` reads the sheet.
`learning` predicts the codes from stored vectors, `correction` turns predictions and codes into valid estimates, and
`agreement` says how well readers and coders agree.
"""
