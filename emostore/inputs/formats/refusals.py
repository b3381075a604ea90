"""Why a file cannot be read, in the same words for every format."""

from emostore.errors import InputError

OLD_OFFICE = b"\xd0\xcf\x11\xe0"
"""The first bytes of xls and doc files, and of encrypted newer ones."""


def encrypted(name: str) -> InputError:
    """Return the error for a file that needs a password."""
    return InputError(f"{name} is encrypted. Save a copy without the password.")


def only_images(name: str) -> InputError:
    """Return the error for a scanned document."""
    return InputError(f"{name} holds only images, and no text. Recognise its text first, with an OCR program.")


def refuse_encrypted_office(name: str, data: bytes) -> None:
    """Refuse an Office file that has a password. It is no zip, but a container with the zip encrypted inside."""
    if data.startswith(OLD_OFFICE) and "EncryptedPackage".encode("utf-16-le") in data:
        raise encrypted(name)
