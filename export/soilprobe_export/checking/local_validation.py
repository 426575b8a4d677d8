"""A local model's errors: on held-out cores, on wetter soil, and in a field without lab values."""

import numpy as np

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_edge.domain.core import field_key
from soilprobe_export.adaptation.drying import WetCopies
from soilprobe_export.checking.correction import Correction, spectral_points, spectral_terms
from soilprobe_export.checking.local_model import LocalModel
from soilprobe_export.models.folds import assign_folds
from soilprobe_export.models.groups import ENOUGH_UNITS, link_rows
from soilprobe_export.models.rows import Rows
from soilprobe_export.training.domain import Domain, Place, domain_recipe
from soilprobe_export.training.validation import LOCAL, MOIST, REAL_OVER_SIMULATED, HeldOut

_DOMAIN_FOLDS = 5


def validate(
    model: LocalModel, rows: Rows, base: Floats, copies: WetCopies | None, seed: int
) -> tuple[Domain, HeldOut]:
    """The farm's domain, and a held-out row for each scan, with or without a lab value, and for each wet copy."""
    inputs, columns = model.inputs, model.columns
    recipe = domain_recipe(inputs.spec.grid.interval_nm)
    dried, wetness = inputs.dried(rows.features)
    measured = inputs.dried(rows.measured)[0]
    wet = copies.wet[~copies.exaggerated] if copies else rows.features[:0]
    twins = copies.source[~copies.exaggerated] if copies else rows.cores[:0]
    dried_wet, wet_wetness = inputs.dried(wet)

    def domain_of(kept: Integers) -> Domain:
        seen = [dried[kept], dried_wet[np.isin(twins, kept)][: len(kept)]]
        return Domain.of(
            seen, rows.take(kept).noise, inputs.spec.columns[recipe], inputs.spec.wavelengths(recipe)
        )

    fold_of = assign_folds(rows.cores, _DOMAIN_FOLDS, seed)
    tested, fold_of_tested = np.vstack([measured, dried_wet]), np.r_[fold_of, fold_of[twins]]
    places = np.empty((len(Place._fields), len(tested), 1))
    for fold in np.unique(fold_of):
        own = fold_of_tested == fold
        places[:, own] = domain_of(np.flatnonzero(fold_of != fold)).locate(tested[own])
    place = Place(*places)

    in_sample = model.corrected(dried, base)[:, columns]
    predicted = model.finished(np.where(np.isnan(rows.values), in_sample, model.correction.held_out), base)[
        :, columns
    ]
    # Few wet copies are of analysed soil, so each one's stray is laid on the held-out prediction of one that is.
    hosts = np.resize(np.flatnonzero(~np.isnan(rows.values).all(axis=1)), len(twins))
    strays = in_sample[:0]
    if copies:
        strays = model.corrected(dried_wet, inputs.ask_base(wet)["values"])[:, columns] - in_sample[twins]
    when_wet = predicted[hosts] + REAL_OVER_SIMULATED * strays
    sources = np.r_[np.arange(len(rows)), hosts]
    held_out = HeldOut(
        kinds=np.repeat([LOCAL, MOIST], [len(rows), len(hosts)]),
        sources=sources,
        folds=rows.cores[sources],
        groups=rows.cores[sources],
        measured=rows.values[sources],
        distances=place.distance,
        wetness=place.wetness
        if wetness is None or wet_wetness is None
        else np.vstack([wetness, wet_wetness]),
        darkness=place.darkness,
        predicted=np.vstack(
            [predicted, when_wet.clip(model.limits.low[columns], model.limits.high[columns])]
        ),
        unadapted=base[sources][:, columns],
        dried=bool(copies),
    )
    return domain_of(np.arange(len(rows))), held_out


def without_own_field(
    model: LocalModel, rows: Rows, base: list[Floats], seed: int
) -> tuple[Floats, Integers] | None:
    """Predictions of the lab values as if each field were new, and each row's field. None with too few fields."""
    names = list(map(field_key, rows.samples.fields))
    fields, is_named = link_rows(rows.cores, names), np.array(names) != ""
    if any(len(set(fields[is_named & known])) < ENOUGH_UNITS for known in ~np.isnan(rows.values.T)):
        return None
    scores = model.inputs.scores(model.inputs.dried(rows.features)[0])
    points, own = spectral_points(scores) | {"core": fields}, [one[:, model.columns] for one in base]
    return Correction.fit(spectral_terms(scores), points, rows.values, own, seed).held_out, fields
