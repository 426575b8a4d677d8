"""The table of samples: all that is known of each spectrum, apart from the spectrum itself."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_edge.domain.depth import parse_depth
from soilprobe_edge.domain.flags import CAUTIONS, STANDARD_FAILED, WHITE_DRIFTED
from soilprobe_edge.domain.units import plain_unit
from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells import (
    NO_VALUE,
    SENTINELS,
    as_text,
    find_column,
    fold,
    has_column,
    plain_name,
    to_number,
)
from soilprobe_export.library.lab_values import PLAIN, LabValue, Notation, read_lab_value, require_usable
from soilprobe_export.library.options import ROLES

Objects = NDArray[np.object_]


@dataclass(frozen=True, eq=False)
class Column:
    """A cell is a float if its source stored a number, and otherwise the text that was written."""

    cells: Objects
    places: Objects
    """Where each cell came from, such as `lab.csv, row 7`."""
    notations: Objects
    """How each cell's table writes numbers."""

    @classmethod
    def of(
        cls, cells: Iterable[Any], places: Sequence[str] | None = None, notation: Notation = PLAIN
    ) -> "Column":
        kept = [cell if isinstance(cell, str | float) else as_text(cell) for cell in cells]
        notation = notation.in_column(cell for cell in kept if isinstance(cell, str))
        return cls(*map(_objects, (kept, places or [""] * len(kept), [notation] * len(kept))))

    @classmethod
    def blank(cls, rows: int) -> "Column":
        return cls.of([""] * rows)

    @classmethod
    def join(cls, columns: Sequence["Column"]) -> "Column":
        arrays = zip(*((column.cells, column.places, column.notations) for column in columns), strict=True)
        return cls(*map(np.concatenate, arrays))

    def __len__(self) -> int:
        return len(self.cells)

    def take(self, rows: Integers) -> "Column":
        taken = Column(self.cells[rows], self.places[rows], self.notations[rows])
        if "lab_values" in vars(self):  # What has been parsed is not parsed again.
            vars(taken)["lab_values"] = self.lab_values[rows]
        return taken

    def filled_from(self, other: "Column") -> "Column":
        """With the other column's cell wherever this one has no value."""
        empty = np.array([not label for label in self.labels], dtype=bool)
        return Column.join([self, other]).take(np.arange(len(self)) + len(self) * empty)

    @property
    def text(self) -> list[str]:
        return list(map(as_text, self.cells))

    @property
    def labels(self) -> list[str]:
        """The text, but empty for `NA` and the other ways of writing no value."""
        return ["" if cell.casefold() in NO_VALUE else cell for cell in self.text]

    @cached_property
    def lab_values(self) -> Objects:
        """A `LabValue` for each cell."""
        parsed: dict[tuple[object, int], LabValue] = {}  # Depths and positions repeat.
        return _objects(
            [
                parsed.get(key := (cell, id(notation)))
                or parsed.setdefault(key, read_lab_value(cell, notation))
                for cell, notation in zip(self.cells, self.notations, strict=True)
            ]
        )

    @property
    def numbers(self) -> Floats:
        """NaN for a cell that is not a measurement, whatever the reason."""
        return np.array([value.number for value in self.lab_values], dtype=np.float64)


@dataclass(frozen=True, eq=False)
class Samples:
    """A row for each spectrum, or for each row of a lab sheet. What is not known is empty text, or NaN."""

    ids: list[str]
    columns: dict[str, Column] = field(default_factory=dict)
    roles: dict[str, Column] = field(default_factory=dict)
    """The cells that say where and how each sample was taken, by the names of `ROLES`."""

    @classmethod
    def join(cls, tables: Sequence["Samples"]) -> "Samples":
        """One after another. A column that one of them lacks is empty in its rows."""

        def joined(columns_of: Callable[[Samples], dict[str, Column]]) -> dict[str, Column]:
            by_folded = [{fold(name): one for name, one in columns_of(table).items()} for table in tables]
            names: dict[str, str] = {}
            for table in tables:
                for name in columns_of(table):
                    names.setdefault(fold(name), name)
            return {
                name: Column.join(
                    [
                        own.get(key) or Column.blank(len(table))
                        for own, table in zip(by_folded, tables, strict=True)
                    ]
                )
                for key, name in names.items()
            }

        ids = [name for table in tables for name in table.ids]
        return cls(ids, joined(lambda table: table.columns), joined(lambda table: table.roles))

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Integers) -> "Samples":
        columns, roles = (
            {name: one.take(rows) for name, one in part.items()} for part in (self.columns, self.roles)
        )
        return Samples([self.ids[row] for row in rows], columns, roles)

    def column(self, name: str) -> Column:
        """In any letter case."""
        return self.columns[find_column(name, self.columns)]

    def lab_values(self, name: str) -> list[LabValue]:
        """Refuses a column with text that is neither a number nor a known way to write that there is none."""
        column = self.column(name)
        require_usable(
            name, column.lab_values, lambda row: (column.places[row], column.text[row], self.ids[row])
        )
        return list(column.lab_values)

    def values(self, name: str) -> Floats:
        return np.array([value.number for value in self.lab_values(name)], dtype=np.float64)

    def unit(self, name: str) -> str | None:
        """The unit that a column's source declares, as a log does. Refuses a column that has values in two."""
        column = self.column(name)
        declared = {
            plain_unit(notation.unit): (notation.unit, place)
            for notation, place, cell in zip(column.notations, column.places, column.cells, strict=True)
            if notation.unit and cell != ""
        }
        if len(declared) > 1:
            first, second, *_ = (f"{unit} ({place})" for unit, place in declared.values())
            raise InputError(f"{name} is in both {first} and {second}: convert one of them")
        return next((unit for unit, _ in declared.values()), None)

    def columns_by_role(self, declared: Mapping[str, str | None]) -> dict[str, list[str]]:
        """The columns that are declared for each role, or else those with one of its usual names."""
        named = {role: [find_column(name, self.columns)] for role, name in declared.items() if name}
        spoken_for = {name for names in named.values() for name in names}
        free = {plain_name(name): name for name in self.columns if name not in spoken_for}
        found = {
            role: named.get(role, []) if role in declared else [free[name] for name in usual if name in free]
            for role, usual in ROLES.items()
        }
        return {role: names for role, names in found.items() if names}

    def roles_it_has(self, declared: Mapping[str, str | None]) -> dict[str, str | None]:
        """Without the roles that were declared for another table's columns."""
        return {role: name for role, name in declared.items() if not name or has_column(name, self.columns)}

    def with_roles(self, declared: Mapping[str, str | None]) -> "Samples":
        """Where several columns have one role, as in joined files, each row takes the first that it has."""
        roles = {}
        for role, (first, *others) in self.columns_by_role(declared).items():
            roles[role] = self.columns[first]
            for name in others:
                roles[role] = roles[role].filled_from(self.columns[name])
        return replace(self, roles=roles)

    @property
    def cores(self) -> list[str]:
        return self._role("core").labels

    @property
    def fields(self) -> list[str]:
        return self._role("field").labels

    @property
    def surveys(self) -> list[str]:
        return self._role("survey").labels

    @property
    def dates(self) -> list[str]:
        """As they were written."""
        return self._role("date").labels

    @property
    def instruments(self) -> list[str]:
        return self._role("instrument").labels

    @property
    def cautions(self) -> list[tuple[str, ...]]:
        """The probe's doubts about each scan, such as `white_drifted`."""
        return [
            tuple(flag for flag in cell.split(";") if flag in CAUTIONS)
            for cell in self._role("cautions").labels
        ]

    @property
    def spoilt(self) -> Mask:
        """Scans whose white drifted or whose standard failed. No model is fitted to them."""
        return np.array(
            [WHITE_DRIFTED in flags or STANDARD_FAILED in flags for flags in self.cautions], dtype=bool
        )

    @property
    def depths(self) -> Floats:
        """[rows, (top, bottom)] in cm."""
        depths = self._numbers("top_cm", "bottom_cm")
        for role, ends in (("top_cm", [0]), ("bottom_cm", [1]), ("depth", [0, 1])):
            rows = np.flatnonzero(np.isnan(depths[:, ends]).any(axis=1))
            for row, written in zip(rows, self._role(role).take(rows).labels, strict=True):
                # Such as `10 cm` or `10-20`, but not a code for no value.
                if written and to_number(written) not in SENTINELS:
                    with suppress(InputError):
                        depths[row, ends] = np.take(parse_depth(written), ends)
        return depths

    @property
    def positions(self) -> Floats:
        """[rows, (latitude, longitude)] in degrees."""
        return self._numbers("latitude", "longitude")

    @property
    def xy(self) -> Floats:
        """[rows, (x, y)], in the table's own coordinates."""
        return self._numbers("x", "y")

    def _role(self, role: str) -> Column:
        return self.roles.get(role) or Column.blank(len(self))

    def _numbers(self, *roles: str) -> Floats:
        return np.column_stack([self._role(role).numbers for role in roles])


def _objects(items: Sequence[Any]) -> Objects:
    return np.fromiter(items, dtype=object, count=len(items))
