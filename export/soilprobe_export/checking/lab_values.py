"""The lab values that a model can fairly be set against."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from soilprobe_edge.arrays import Floats, Mask
from soilprobe_edge.domain.units import bounds_of, plain_unit
from soilprobe_edge.errors import InputError
from soilprobe_edge.model.predictor import Model
from soilprobe_export.library.cells import has_column
from soilprobe_export.library.library import Library
from soilprobe_export.library.units import slip_of_a_unit
from soilprobe_export.library.wording import count, some
from soilprobe_export.training.limits import declared_units
from soilprobe_export.training.trained_on import trained_on

_ROWS_JUDGED = 50


def lab_values_for(model: Model, library: Library, units: Mapping[str, str]) -> Floats:
    """[rows, the model's targets], NaN where there is none or the scan is spoilt. Refuses values in another unit."""
    targets = model.manifest.targets
    names, blank = [target.name for target in targets], np.full(len(library), np.nan)
    values = np.column_stack(
        [library.values(name) if has_column(name, library.columns) else blank for name in names]
    )
    values[library.samples.spoilt] = np.nan
    if not len(rows := np.flatnonzero(~np.isnan(values).all(axis=1))):
        raise InputError(
            f"no scan has a lab value for {' or '.join(names)}: name the lab's columns as the model's targets, and "
            "give `lab` or run `soilprobe lab add`"
        )
    rows = rows[:: -(-len(rows) // _ROWS_JUDGED)]
    predicted = model.predict_bands(library.take(rows).on_grid(model.manifest.grid)).values
    declared = declared_units(
        library, names, {name: unit for name, unit in units.items() if has_column(name, names)}
    )
    for target, unit, lab, own in zip(targets, declared, values.T, predicted.T, strict=True):
        if unit and target.unit and plain_unit(unit) != plain_unit(target.unit):
            raise InputError(
                f"the lab's {target.name} is in {unit}, and the model's in {target.unit}: convert it"
            )
        low, high = bounds_of(target.unit)
        for row in np.flatnonzero((lab < low) | (lab > high))[:1]:
            raise InputError(
                f"{target.name} is {lab[row]:g} for sample {library.ids[row]}, which cannot be in the model's unit, "
                f"{target.unit}: correct the value, or convert the column"
            )
        if not unit and (ratio := slip_of_a_unit(zip(lab[rows], own, strict=True))):
            raise InputError(
                f"the lab's {target.name} is about {ratio:.2g} times the model's, as if in another unit: "
                "convert it, or confirm it with "
                f"`units={{{target.name!r}: {target.unit or 'UNIT'!r}}}`"
            )
    return values


def own_samples(
    models: Mapping[str, Model], library: Library, values: Sequence[Floats], say: Callable[[str], None]
) -> Mask:
    """The rows with lab values that any of the models was trained on, each with its `values`."""
    own = np.zeros(len(library), dtype=bool)
    for (name, model), lab in zip(models.items(), values, strict=True):
        rows = np.flatnonzero(~np.isnan(lab).all(axis=1))
        if (found := trained_on(model, library.take(rows), lab[rows])) is None:
            say(
                f"{name} cannot tell which samples it was trained on. If any of these are, its errors look too small."
            )
        elif found.any():
            own[rows[found]] = True
            ids = some(library.ids[row] for row in rows[found])
            say(f"Left out {count(int(found.sum()), 'sample')} that {name} was trained on: {ids}.")
    return own
