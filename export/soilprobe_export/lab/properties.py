"""A lab's names and units for what it measured, brought into line with those of the log."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from soilprobe_edge.domain.profile import BULK_DENSITY, STONES
from soilprobe_edge.domain.units import bounds_of
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.lab import LabResult
from soilprobe_edge.results import stock_inputs
from soilprobe_export.lab.deliveries import Delivery, Result
from soilprobe_export.library.cells import fold, plain_name
from soilprobe_export.library.logged import LOG_COLUMNS
from soilprobe_export.library.units import conversion, slip_of_a_unit, split_unit

_FOR_STOCKS = {
    BULK_DENSITY: (stock_inputs.DENSITY, "g/cm3", ("bulk_density", "dry_bulk_density")),
    STONES: (stock_inputs.STONES, "vol%", ("stones", "stone_content", "coarse_fragments")),
}
"""What stocks take from the log: its limits, the unit that it is kept in, and what labs call it."""


@dataclass(frozen=True, kw_only=True)
class Declared:
    """What the user says of a lab's columns. The keywords of `lab_add` explain them."""

    targets: Sequence[str] = ()
    units: Mapping[str, str] = field(default_factory=dict)
    methods: Mapping[str, str] = field(default_factory=dict)
    rename: Mapping[str, str] = field(default_factory=dict)
    convert: bool = False

    @property
    def by_option(self) -> dict[str, Sequence[str]]:
        """The columns that each names."""
        return {
            "targets": self.targets,
            **{name: [*getattr(self, name)] for name in ("units", "methods", "rename")},
        }


class Properties:
    """Names the results of one delivery after another, so that each property keeps one name and one unit."""

    def __init__(self, known: Mapping[str, str | None], declared: Declared) -> None:
        """`known` has the unit of each of the models' targets and of what the lab has measured before."""
        self._known, self._declared = dict(known), declared
        self._seen: set[str] = set()

    @property
    def named(self) -> list[str]:
        """The columns that are surely results."""
        return [*self._known, *(name for names in self._declared.by_option.values() for name in names)]

    def results(
        self, delivery: Delivery, estimates: Mapping[int, Mapping[str, float]], notes: list[str]
    ) -> Iterator[tuple[int, LabResult]]:
        """The results of the rows in `estimates`, which has the probe's values for the soil of each."""
        declared = self._declared
        taken: dict[str, str] = {}
        stems = Counter(split_unit(column)[0] for column in delivery.results)
        for column, found in delivery.results.items():
            names = self._names(column, is_only=stems[split_unit(column)[0]] == 1)
            keys = [fold(name) for name in (column, *names)]
            self._seen.update(keys)
            if declared.targets and set(keys).isdisjoint(map(fold, declared.targets)):
                continue
            unit, method = (_look_up(keys, by_column) for by_column in (declared.units, declared.methods))
            found = [one._replace(method=method or one.method) for one in found if one.row in estimates]
            for name in names if found else ():
                if taken.setdefault(name, column) != column or fold(name) in LOG_COLUMNS:
                    raise InputError(
                        f"{delivery.source}: {column} would be kept as {name}, which is taken: "
                        f"give it another name with `rename={{{column!r}: NAME}}`"
                    )
                if name != column:
                    notes.append(f"{column} is kept as {name}")
                kept = [(one.row, self._result(delivery, column, name, one, unit)) for one in found]
                if not (unit or found[0].unit or split_unit(column)[1]):
                    self._require_same_scale(delivery, column, name, kept, estimates)
                yield from kept

    def require_all_used(self, sources: str) -> None:
        """A mistyped column would otherwise lose its unit without a word."""
        for option, names in self._declared.by_option.items():
            if unused := [name for name in names if fold(name) not in self._seen]:
                raise InputError(
                    f"`{option}` names {unused[0]}, and {sources} has no results of it: check the spelling"
                )

    def _names(self, column: str, *, is_only: bool) -> list[str]:
        """Two if it is both a model's target and the bulk density or the stones.

        A column takes another name by itself only if it `is_only` one of what it measures.
        """
        given = _look_up([fold(column)], self._declared.rename)
        stem = split_unit(given or column)[0]
        same = [name for name in self._known if plain_name(name) == plain_name(given or column)]
        alike = [name for name in self._known if split_unit(name)[0] == stem and is_only and not given]
        for_stocks = [
            name
            for name, (_, _, stems) in _FOR_STOCKS.items()
            if stem in stems and (is_only or given or column == name)
        ]
        own = same[:1] or (alike if len(alike) == 1 else [])
        return list(dict.fromkeys([*own, *for_stocks])) or [given or column]

    def _result(
        self, delivery: Delivery, column: str, name: str, result: Result, unit: str | None
    ) -> LabResult:
        place = f"{delivery.place(result.row)}: {column} has {result.text[:40]!r}"
        if result.value.remedy:
            raise InputError(f"{place}: {result.value.remedy}")
        if unit and result.unit and conversion(unit, result.unit) != 1:
            raise InputError(
                f"{delivery.source} says that {column} is in {result.unit}, not {unit}: leave out `units`"
            )
        stated = unit or result.unit or split_unit(column)[1]
        wanted = (
            _FOR_STOCKS[name][1]
            if name in _FOR_STOCKS
            else self._known.get(name) or split_unit(name)[1] or stated
        )
        factor = conversion(stated, wanted) if stated and wanted else 1.0
        if factor is None or (factor != 1 and not self._declared.convert and name not in _FOR_STOCKS):
            remedy = "give `convert`" if factor else f"keep it apart with `rename={{{column!r}: NAME}}`"
            raise InputError(
                f"{delivery.source} has {column} in {stated}, and the log has {name} in {wanted}: {remedy}"
            )
        qualifier, number = result.value.limit or (None, result.value.number)
        number = float(f"{number * factor:.12g}")
        lowest, highest = bounds_of(wanted)
        if name in _FOR_STOCKS:
            lowest, highest = _FOR_STOCKS[name][0].lowest, _FOR_STOCKS[name][0].highest
        if not qualifier and not lowest <= number <= highest:
            raise InputError(
                f"{place}, which is impossible in {wanted}: correct it, "
                f"or declare its unit with `units={{{column!r}: UNIT}}`"
            )
        self._known[name] = wanted
        return LabResult(name, number, qualifier, wanted, result.method)

    def _require_same_scale(
        self,
        delivery: Delivery,
        column: str,
        name: str,
        results: Sequence[tuple[int, LabResult]],
        estimates: Mapping[int, Mapping[str, float]],
    ) -> None:
        """For a column that states no unit, and would be taken to be in the model's."""
        pairs = (
            (result.value, estimates[row].get(name, 0)) for row, result in results if not result.qualifier
        )
        if ratio := slip_of_a_unit(pairs):
            raise InputError(
                f"{delivery.source}: {column} is about {ratio:.2g} times the probe's {name}, as if in another "
                f"unit than {self._known[name] or 'the model'}: declare its unit with `units={{{column!r}: UNIT}}`"
            )


def _look_up(keys: Sequence[str], by_column: Mapping[str, str]) -> str | None:
    return next((value for column, value in by_column.items() if fold(column) in keys), None)
