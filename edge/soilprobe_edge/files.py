"""Writing files whole or not at all."""

import os
import secrets
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from soilprobe_edge.errors import InputError


@contextmanager
def replacing(path: Path, draft_name: str | None = None) -> Iterator[Path]:
    """Yield a draft to write. On success it durably takes the place of `path`; otherwise it is removed."""
    if path.exists() and not path.is_file() and not path.is_dir():
        yield path  # A pipe or /dev/null is written to, never replaced.
        return
    require_writable(path)
    path = path.resolve()
    draft = path.with_name(f".{draft_name or secrets.token_hex(6)}.part")
    try:
        yield draft
        _sync(draft, os.O_RDWR)
        _keep_private(path, draft)
        draft.replace(path)
        sync_folder(path.parent)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing_in_turn(path: Path) -> Iterator[Path]:
    """For the probe's own folders. With one draft to a folder, power cuts cannot leave a heap of them."""
    with locked(path.parent), replacing(path, "draft") as draft:
        yield draft


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One holder at a time, among threads and processes. It writes nothing, and ends with the process."""
    if sys.platform == "win32":
        yield  # Windows cannot lock a folder, and no probe runs it.
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def text_output(path: Path | None) -> Iterator[TextIO]:
    """A file that appears whole or not at all; stdout if there is no path."""
    if path is None:
        yield sys.stdout
        return
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        yield stream


def require_writable(path: Path) -> None:
    """Refuse an output path now, before any long work is spent on it."""
    if path.is_dir():
        raise InputError(f"{path} is a folder: give the name of a file to write")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: create the folder {path.parent} first")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"no permission to write {path}: choose another place")


def make_folder(folder: Path) -> None:
    """Each new folder is synced into its parent, or a power cut could take it and all that it holds."""
    if not folder.is_dir():
        parent = folder.absolute().parent
        make_folder(parent)
        folder.mkdir(exist_ok=True)
        sync_folder(parent)


def sync_folder(folder: Path) -> None:
    """A rename survives a power cut only once its folder is synced. Windows cannot open folders."""
    if os.name == "posix":
        _sync(folder, os.O_RDONLY)


def _keep_private(old: Path, new: Path) -> None:
    with suppress(OSError):  # There may be no old file, and exFAT has no permissions.
        new.chmod(stat.S_IMODE(old.stat().st_mode & new.stat().st_mode))


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
