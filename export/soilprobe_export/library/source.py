"""Finding the input files, and unpacking each as it is read."""

import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from soilprobe_edge.errors import InputError
from soilprobe_edge.log.schema import LOG_NAME
from soilprobe_export.library import limits
from soilprobe_export.library.options import Input, ReadOptions, is_path

LITTER = (".", "~$", "__MACOSX")
"""What operating systems and Excel leave beside users' files."""
PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")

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
    def stem(self) -> str:
        """The file's name without its endings, which names a lone spectrum."""
        path = self.path
        return Path(path.stem).stem if path.suffix.lower() in PACKED_SUFFIXES else path.stem

    def declared(self, option: str) -> str | None:
        """The value of an option that files may differ in."""
        general: str | None = getattr(self.options, option)
        return self.declared_apart(option) or general

    def declared_apart(self, option: str) -> str | None:
        """What is declared for this very file, or else for the nearest folder that holds it."""
        by_path = {
            Path(path).resolve(): value for path, value in getattr(self.options, f"{option}_of").items()
        }
        places = (place.resolve() for place in (self.path, *self.path.absolute().parents) if by_path)
        return next((by_path[place] for place in places if place in by_path), None)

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
        declared = self.declared("encoding")
        if not declared or marked != "utf-8":
            return marked
        try:
            b" ".decode(declared, "replace")
        except LookupError:
            raise InputError(
                f"{declared!r} is not an encoding: give `encoding` a name such as cp1252"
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


class FrameSource(Source):
    """A pandas DataFrame, in place of a file."""

    head, stem = b"", "1"

    def __init__(self, frame: Any, options: ReadOptions) -> None:
        if not hasattr(frame, "iloc") or frame.ndim != 2:
            raise InputError(
                f"cannot read a {type(frame).__name__}: give a path or a DataFrame, or use Library.from_arrays"
            )
        self.frame, self.options, self.share_read = frame, options, 0.0

    def __str__(self) -> str:
        return "the DataFrame"

    def declared_apart(self, option: str) -> None:
        return None


def open_source(given: Input, options: ReadOptions) -> Source:
    return Source(Path(given), options) if is_path(given) else FrameSource(given, options)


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


def list_sources(inputs: Sequence[Input], options: ReadOptions) -> dict[Source, bool]:
    """Each file once, and whether it was named or only found. The lab sheet, dark and white are not found."""
    sources: dict[Source, bool] = {}
    named = {Path(given).resolve() for given in inputs if is_path(given)}
    passed = {path.resolve() for path in options.side_files} - named
    for given in inputs:
        if not is_path(given):
            sources[FrameSource(given, options)] = True
            continue
        path = Path(given)
        found = list(islice(_files_in(path), limits.FILES.most + 1)) if path.is_dir() else [path]
        limits.FILES.require(len(sources) + len(found), path)
        for file in found:
            if (real := file.resolve()) not in passed:
                passed.add(real)
                sources[Source(file, options)] = real in named
    return sources


def _files_in(folder: Path) -> Iterator[Path]:
    if (folder / LOG_NAME).is_file():
        yield folder / LOG_NAME  # The rest of a probe's data folder repeats the log, or is no spectra.
        return
    paths = sorted(folder.iterdir())
    unpacked = {
        name
        for path in paths
        if path.suffix.lower() not in PACKED_SUFFIXES
        for name in (path.name, path.stem)
    }
    for path in paths:
        is_second_copy = path.suffix.lower() in PACKED_SUFFIXES and path.stem in unpacked
        if path.name.startswith(LITTER) or is_second_copy:
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _files_in(path)
