"""Writing a file whole or not at all, and knowing later whether it is still as it was written."""

import hashlib
import uuid
from pathlib import Path

SEAL_DIGITS = 16


def write_whole(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def sealed(body: bytes, label: bytes = b"") -> bytes:
    """With a last line of the `label` and the body's checksum."""
    return body + label + checksum(body)[:SEAL_DIGITS].encode() + b".\n"


def read_sealed(path: Path, label: bytes = b"") -> bytes | None:
    """The body of a sealed file. None if the file is missing, damaged or edited."""
    try:
        data = path.read_bytes()
    except OSError:
        return None
    body = data[: -len(sealed(b"", label))]
    return body if data == sealed(body, label) else None
