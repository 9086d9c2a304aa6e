"""Bytes on disk: one JSON spelling, one hash, and writes that are whole or absent."""

import hashlib
import json
import os
import time
from functools import lru_cache
from pathlib import Path
from typing import Any

_SETTLED_NS = 3_000_000_000
"""A second write within a tick of the file system's clock can leave the same fingerprint. No tick is this long."""


def json_bytes(tree: Any) -> bytes:
    return (json.dumps(tree, indent=1, ensure_ascii=False, allow_nan=False) + "\n").encode()


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_digest(path: Path) -> str | None:
    """None where the file is missing or cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def read_record(path: Path) -> dict[str, Any]:
    """One of our own JSON records. One that is missing or damaged is empty, and so matches nothing."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}


def fingerprint(path: Path) -> tuple[int, ...] | None:
    """Differs after any write to the file, even one that restores its content and its modification time."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def remembered_digest(path: Path) -> str | None:
    """As `file_digest`, but this process reads a file only once while its fingerprint stays the same."""
    known = fingerprint(path)
    return _digest_at(path, known) if known and time.time_ns() - known[-1] > _SETTLED_NS else file_digest(path)


@lru_cache(maxsize=20_000)
def _digest_at(path: Path, _fingerprint: tuple[int, ...]) -> str | None:
    return file_digest(path)


def write(path: Path, content: bytes, durable: bool = False) -> None:
    """A `durable` file is on the disk, and not only in the system's cache, before it gets its name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name[:50]}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        # A full disk's error names no file.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
