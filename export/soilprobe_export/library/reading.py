"""Files and DataFrames to a `Library`."""

from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from soilprobe_edge.errors import InputError
from soilprobe_export.library import limits
from soilprobe_export.library.cells import tidy
from soilprobe_export.library.cleaning import to_library
from soilprobe_export.library.counts import References
from soilprobe_export.library.formats.measured import Measured
from soilprobe_export.library.formats.registry import read_measured
from soilprobe_export.library.lab_join import join_lab
from soilprobe_export.library.library import Library
from soilprobe_export.library.options import Input, ReadOptions, is_path, one_or_several
from soilprobe_export.library.replicates import average_replicates, shorten_ids
from soilprobe_export.library.source import UnrecognisedError, list_sources, open_source
from soilprobe_export.library.wording import count, some

LibraryInput: TypeAlias = "Library | Input | Sequence[Input]"
"""A library, or whatever `read_library` makes one of."""


def read_library(
    files: "Input | Sequence[Input]",
    quantity: str | None = None,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    quantity_of: Mapping[Any, str] | None = None,
    sheet_of: Mapping[Any, str] | None = None,
    encoding_of: Mapping[Any, str] | None = None,
    decimal_of: Mapping[Any, str] | None = None,
    id_column: str | None = None,
    id_pattern: str | None = None,
    roles: Mapping[str, str | None] | None = None,
    spectra_prefix: str | None = None,
    splices: float | Sequence[float] = (),
    replicates: str = "keep",
    dark: "Input | Sequence[Input]" = (),
    white: "Input | Sequence[Input]" = (),
    panel: "Input | None" = None,
    lab: "Input | Sequence[Input]" = (),
    lab_id: str | None = None,
    core_depths: Sequence[str] = (),
    lab_core_depths: Sequence[str] = (),
    missing: str | Sequence[str] = (),
    below_limit: str | None = None,
    above_limit: str | None = None,
    not_detected: str | None = None,
) -> Library:
    """Read tables, DataFrames, instruments' files, probes' logs and folders of them as one library.

    Args:
        files: One input or several. A table has a row for each spectrum and wavelengths in nm as its headers,
            or is the other way round.
        quantity: What the values are, unless the file says: `reflectance` (0-1), `percent`, `absorbance`
            (log10 1/R), `ln-absorbance` or `counts`.
        sheet: The worksheet or R object, if several could be meant.
        encoding: Of text that is not UTF-8, such as `cp1252`.
        decimal: `point` or `comma`, where lab values such as 1,234 leave it open.
        quantity_of, sheet_of, encoding_of, decimal_of: Those four by path, for files or folders that differ.
        id_column: The column that names the samples. By default `id`.
        id_pattern: A regular expression whose first group is the part of an id that names the sample.
        roles: Columns by role, as `{"core": "Pit"}`, where their names do not tell. None gives a role no column.
        spectra_prefix: Which spectra, if a table has several sets.
        splices: The last wavelength of each detector, in nm, to correct the step after it.
        replicates: `keep` or `average` the spectra that share an id.
        dark, white: The reference spectra for raw counts.
        panel: The white panel's own reflectance, 0-1.
        lab: One sheet of lab values or several, to join to the spectra.
        lab_id: Its column of ids, if that has another name.
        core_depths: Join it by these columns instead: core, top and bottom in cm, or core and depth.
        lab_core_depths: Their names in the lab sheet, if they differ.
        missing: Further ways in which the lab writes that there is no value.
        below_limit: `omit` values such as <0.05, or take `half` the limit.
        above_limit: `omit` values such as >80, or take the `limit`.
        not_detected: `omit` values such as n.d. and trace, or take them as `zero`.

    Returns:
        The library. `account` tells what was read and what was left out.

    Example:
        library = soilprobe.read_library("library.csv", "reflectance")
    """
    options = dict(locals())
    return read_with(one_or_several(options.pop("files")), ReadOptions(**options))


def as_library(given: LibraryInput, quantity: str | None) -> Library:
    return given if isinstance(given, Library) else read_library(given, quantity)


def read_with(inputs: Sequence[Input], options: ReadOptions, *, lab: bool = True) -> Library:
    if not options.lab and (options.lab_id or options.core_depths or options.lab_core_depths):
        raise InputError("`lab_id` and `core_depths` say how to join a lab sheet: give it with `lab=FILE`")
    library = _read_spectra(inputs, options)
    if options.id_pattern:
        library = shorten_ids(library, options.id_pattern)
    if options.lab and lab:
        library = join_lab(library, options, [Path(given) for given in inputs if is_path(given)])
    if options.replicates == "average":
        library = average_replicates(library)
    return _with_roles(library, options, strictly=lab)


def _with_roles(library: Library, options: ReadOptions, *, strictly: bool) -> Library:
    """Paired scans and an instrument's spectra need not have the columns that are declared for the library."""
    samples = library.samples
    declared = options.declared_roles if strictly else samples.roles_it_has(options.declared_roles)
    named = [
        " or ".join(names) + f" as {role}" * (names != [role])
        for role, names in samples.columns_by_role(declared).items()
    ]
    notes = [f"columns that describe the samples: {', '.join(named)}"] if named else []
    return replace(library, samples=samples.with_roles(declared), notes=(*library.notes, *notes))


def _read_spectra(inputs: Sequence[Input], options: ReadOptions) -> Library:
    sources = deque(list_sources(inputs, options).items())
    stems = Counter(source.stem for source, _ in sources)
    references = _references(options)
    libraries, passed_over, values = [], {}, 0
    while sources:
        source, named = sources.popleft()  # Lets go of each file's first bytes once it has been read.
        try:
            measured = read_measured(source)
        except UnrecognisedError as error:
            if named:
                raise
            passed_over[str(source)] = str(error)
            continue
        values += measured.values.size
        limits.VALUES.require(values, f"the library, with {source},")
        # Instruments start counting again in each folder, so the same name need not be the same sample.
        name = source.stem if stems[source.stem] == 1 else str(source)
        libraries.append(to_library(source, measured, references, tidy(name)))
    if not libraries:
        cause = next(iter(passed_over.values()), "check the path")
        raise InputError(f"there are no spectra in {some(inputs) or 'an empty list'}: {cause}")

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
    def read(file: Input) -> Measured:
        return read_measured(open_source(file, options))

    panel = None if options.panel is None else read(options.panel)
    return References(list(map(read, options.dark)), list(map(read, options.white)), panel)
