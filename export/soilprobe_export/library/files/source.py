"""One input file, unpacked as it is read."""

import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

from soilprobe_edge.errors import InputError
from soilprobe_export.library.files import limits
from soilprobe_export.library.files.folders import LITTER
from soilprobe_export.library.options import ReadOptions, declared_for

_PACKERS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}
ZIP_MARK = b"PK\x03\x04"
_HEAD_BYTES = 8192
CHUNK_BYTES = 1 << 18
_ENOUGH_TO_JUDGE = 8 << 20


class UnrecognisedError(InputError):
    """A file does not hold the kind of thing that was looked for."""


class Source:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        if not path.is_file():
            raise InputError(f"there is no file {path}: check the path")
        self.path, self.options = path, options
        self.share_read = 0.0
        """Of the file, by the stream that was read last. Zero until that is enough to judge the rest by."""

    def __str__(self) -> str:
        return str(self.path)

    @cached_property
    def head(self) -> bytes:
        """The first bytes, by which a format knows its files."""
        with self.open(limits.TEXT_BYTES) as stream:
            return stream.read(_HEAD_BYTES)

    @property
    def head_text(self) -> str:
        return self.head.decode(self.encoding, "replace")

    @cached_property
    def encoding(self) -> str:
        marked = json.detect_encoding(self.head)  # Knows the byte-order marks, and says UTF-8 without one.
        declared = declared_for(self.path, self.options.encoding_of) or self.options.encoding
        if not declared or marked != "utf-8":
            return marked
        try:
            b" ".decode(declared, "replace")
        except LookupError:
            raise InputError(
                f"{declared!r} is not an encoding: give --encoding a name such as cp1252"
            ) from None
        return declared

    def read(self, limit: limits.Limit) -> bytes:
        with self.open(limit) as stream:
            return b"".join(iter(lambda: stream.read(CHUNK_BYTES), b""))

    @contextmanager
    def open(self, limit: limits.Limit) -> Iterator[BinaryIO]:
        size = self.path.stat().st_size
        limit.require(size, self)
        with self.path.open("rb") as file:

            def watch(unpacked: int) -> None:
                self.share_read = file.tell() / size if unpacked > _ENOUGH_TO_JUDGE else 0.0
                limit.require(unpacked, self, self.share_read)

            try:
                yield io.BufferedReader(_Watched(_unpacked(file), watch))
            except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, UnicodeError) as error:
                raise InputError(f"{self} is damaged or cut short ({error}): copy or save it again") from None


def _unpacked(file: io.BufferedReader) -> Any:
    """A zip archive of several files, as a workbook is, stays as it is."""
    start = file.peek()
    for mark, packer in _PACKERS.items():
        if start.startswith(mark):
            return import_module(packer).open(file)
    if start.startswith(ZIP_MARK):
        # zipfile raises RuntimeError for a password, or a method that it lacks.
        with suppress(zipfile.BadZipFile, RuntimeError):
            archive = zipfile.ZipFile(file)
            names = [name for name in archive.namelist() if not name.startswith(LITTER) and name[-1:] != "/"]
            if len(names) == 1:
                return archive.open(names[0])
        file.seek(0)
    return file


class _Watched(io.RawIOBase):
    def __init__(self, stream: io.BufferedIOBase, watch: Callable[[int], None]) -> None:
        self._stream, self._watch, self._total = stream, watch, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._stream.readinto(buffer)
        self._total += size
        self._watch(self._total)
        return size


@contextmanager
def failing_as(source: Source, kind: str) -> Iterator[None]:
    """For other projects' parsers, which raise all manner of things on a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise InputError(f"{source} cannot be read as {kind} ({cause}): save it again, or as CSV") from error
