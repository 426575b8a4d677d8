"""Files to a `Library`."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells.names import tidy
from soilprobe_export.library.files import limits
from soilprobe_export.library.files.folders import list_files, stem_of
from soilprobe_export.library.files.source import Source, UnrecognisedError
from soilprobe_export.library.formats.measured import Measured
from soilprobe_export.library.formats.registry import read_measured
from soilprobe_export.library.lab.joining import join_lab
from soilprobe_export.library.library import Library
from soilprobe_export.library.one_file import to_library
from soilprobe_export.library.options import FilePath, ReadOptions
from soilprobe_export.library.replicates import average_replicates, shorten_ids
from soilprobe_export.library.spectra.counts import References
from soilprobe_export.library.wording import count, some


def read_library(
    files: FilePath | Sequence[FilePath], quantity: str | None = None, **options: Any
) -> Library:
    """Read tables, instruments' files and folders of them as one library.

    The keywords are those of `ReadOptions`. `account` tells what was read and what was left out.
    """
    paths = [Path(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
    return read_with(paths, ReadOptions(quantity=quantity, **options))


def read_with(paths: Sequence[Path], options: ReadOptions, *, lab: bool = True) -> Library:
    library = _read_spectra(paths, options)
    if options.id_pattern:
        library = shorten_ids(library, options.id_pattern)
    if options.lab and lab:
        sheet = Source(Path(options.lab), options)
        library = join_lab(library, sheet, beside_spectra=any(map(sheet.path.samefile, paths)))
    return average_replicates(library) if options.replicates == "average" else library


def _read_spectra(paths: Sequence[Path], options: ReadOptions) -> Library:
    files = list_files(paths, apart=options.side_files)
    stems = Counter(map(stem_of, files))
    references = _references(options)
    libraries, passed_over, values = [], {}, 0
    for path, named in files.items():
        source = Source(path, options)
        try:
            measured = read_measured(source)
        except UnrecognisedError as error:
            if named:
                raise
            passed_over[path] = str(error)
            continue
        values += measured.values.size
        limits.VALUES.require(values, f"the library, with {source},")
        # Instruments start counting again in each folder, so the same name need not be the same sample.
        name = stem if stems[stem := stem_of(path)] == 1 else str(path)
        libraries.append(to_library(source, measured, references, tidy(name)))
    if not libraries:
        cause = next(iter(passed_over.values()), "check the path")
        raise InputError(f"there are no spectra in {some(paths)}: {cause}")

    files_with: dict[str, list[str]] = defaultdict(list)
    for library in libraries:
        for note in library.notes:
            files_with[note].append(library.parts[0].source)
    notes = [
        f"{names[0] if len(names) == 1 else count(len(names), 'file')}: {note}"
        for note, names in files_with.items()
    ]
    if passed_over:
        notes.append(
            f"{count(len(passed_over), 'file')} left out for holding no spectra: {some(passed_over)}"
        )
    return replace(Library.join(libraries), notes=tuple(notes))


def _references(options: ReadOptions) -> References:
    def read(file: FilePath) -> Measured:
        return read_measured(Source(Path(file), options))

    panel = read(options.panel) if options.panel else None
    return References(list(map(read, options.dark)), list(map(read, options.white)), panel)
