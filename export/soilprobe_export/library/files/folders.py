"""The files that a list of files and folders stands for."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from soilprobe_edge.log.schema import LOG_NAME
from soilprobe_export.library.files import limits

LITTER = (".", "~$", "__MACOSX")
"""What operating systems and Excel leave beside users' files."""
PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")


def list_files(paths: Sequence[Path], apart: Sequence[Path]) -> dict[Path, bool]:
    """Each file once, and whether it was named or only found. Files that have another role are not found."""
    files: dict[Path, bool] = {}
    named, others = {path.resolve() for path in paths}, {path.resolve() for path in apart}
    seen = set()
    for path in paths:
        found = list(islice(_files_in(path), limits.FILES.most + 1)) if path.is_dir() else [path]
        limits.FILES.require(len(files) + len(found), path)
        for file in found:
            real = file.resolve()
            if real not in seen and (real in named or real not in others):
                seen.add(real)
                files[file] = real in named
    return files


def stem_of(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() in PACKED_SUFFIXES else path.stem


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
