"""A fitted model as a bundle, proven to give the same answers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.domain.flags import BEYOND_RANGE, OFFSET_BATCH, WEAK_MODEL
from soilprobe_edge.errors import BundleError
from soilprobe_edge.model import bundle, known_answers
from soilprobe_edge.model.manifest import WEAK_R2, Manifest, Target
from soilprobe_edge.model.runtime import Session
from soilprobe_edge.spectra.absorbance import to_fixed_point
from soilprobe_export.adaptation.drying import WETTEST_SERVED
from soilprobe_export.adaptation.wetting import shipped_wetting
from soilprobe_export.graphs.builder import Tensor
from soilprobe_export.preprocessing.integer_graph import write_features
from soilprobe_export.preprocessing.spec import Spec
from soilprobe_export.training.domain import Place
from soilprobe_export.training.intervals import Widths, conformal_quantile
from soilprobe_export.training.limits import TargetLimits
from soilprobe_export.training.problem import Candidate, Fit, Problem
from soilprobe_export.training.validation import MOIST, HeldOut

PARITY_SD = 1e-4

# Of ordinary soils that the library has not seen.
_FLAGGED_AS_UNLIKE = 0.02
_FLAGGED_AS_MOIST = 0.005
_FLAGGED_AS_OFFSET = 0.01
_LEAST_MOIST_SDS = 3.0
_LEAST_WATER_SHARE = 0.2
"""Of the distance. A spectrum that is strange in every way is a little like water too, and drying will not help."""
_CLEARLY_WET = 0.1
_ROOM = 4
"""In typical errors. No soil lies beyond a library whose values come this close to their unit's bound."""
_PARITY_ROWS = 100
_KNOWN_ROWS = 6


def write_graph(
    problem: Problem, fit: Fit, best: Candidate, held_out: HeldOut, targets: Sequence[Target]
) -> tuple[bytes, tuple[str, ...]]:
    """The graph, and the names of its flags."""
    integers: Tensor = write_features(problem.spec)
    (values,), place = fit.predict(integers.astype(np.float64) * problem.spec.units, [best])
    values = problem.limits.apply(values)
    flags = spectrum_flags(place, held_out) | _target_flags(values, place, problem, held_out, targets)
    new, known = Widths(held_out).half_widths(values, place.distance, place.wetness)
    return finish_graph(integers, values, new, known, flags, problem.limits, targets)


def finish_graph(
    integers: Tensor,
    values: Tensor,
    new: Tensor,
    known: Tensor,
    flags: dict[str, Tensor],
    limits: TargetLimits,
    targets: Sequence[Target],
) -> tuple[bytes, tuple[str, ...]]:
    """`new` and `known` are the half-widths of the intervals, for each kind of field."""
    outputs = {"features": integers, "values": values, "flags": np.hstack(list(flags.values()))}
    for prefix, half_width in {"": new, "known_": known}.items():
        if not prefix or any(target.known_fields for target in targets):
            outputs[f"{prefix}low"] = limits.clip(values - half_width)
            outputs[f"{prefix}high"] = limits.clip(values + half_width)
    return bytes(integers.graph.serialise(outputs)), tuple(flags)


def spectrum_flags(place: Place, held_out: HeldOut) -> dict[str, Tensor]:
    def limit(scores: Floats, flagged: float) -> float:
        return max(
            conformal_quantile(scores[held_out.kinds == kind], 1 - flagged) for kind in set(held_out.kinds)
        )

    wettest: Tensor = limit(held_out.wetness, _FLAGGED_AS_MOIST)
    if held_out.dried:
        wettest = max(wettest, WETTEST_SERVED)
    else:
        wettest = np.maximum(place.distance * _LEAST_WATER_SHARE, max(wettest, _LEAST_MOIST_SDS))
    lightest, darkest = (
        -limit(-held_out.darkness, _FLAGGED_AS_OFFSET),
        limit(held_out.darkness, _FLAGGED_AS_OFFSET),
    )
    return {
        "out_of_domain": place.distance > limit(held_out.distances, _FLAGGED_AS_UNLIKE),
        "moist": place.wetness > wettest,
        OFFSET_BATCH: abs(place.darkness - (lightest + darkest) / 2) > (darkest - lightest) / 2,
    }


def _target_flags(
    values: Tensor, place: Place, problem: Problem, held_out: HeldOut, targets: Sequence[Target]
) -> dict[str, Tensor]:
    flags = {}
    for column, target in enumerate(targets):
        lab, value = problem.rows.values[:, column], values[:, column : column + 1]
        # Models draw soil from beyond the library's values back to just within them.
        errors = abs(held_out.predicted - held_out.measured)[
            held_out.rows_of(column, target.validated_on), column
        ]
        margin, (low, high) = np.median(errors), np.nanquantile(lab, [0, 1])
        has_room = (
            low - problem.limits.low[column] > _ROOM * margin,
            problem.limits.high[column] - high > _ROOM * margin,
        )
        low, high = low + margin if has_room[0] else -np.inf, high - margin if has_room[1] else np.inf
        flags[BEYOND_RANGE + target.name] = np.maximum(value - high, low - value) > 0.0
        flags |= weak_when_wet(target, place, held_out)
    return flags


def weak_when_wet(target: Target, place: Place, held_out: HeldOut) -> dict[str, Tensor]:
    """A flag for wet scans, if the target is weak on them."""
    is_weak = held_out.dried and target.cases.get(MOIST, target.validation).r2 < WEAK_R2
    return {WEAK_MODEL + target.name: place.wetness > _CLEARLY_WET} if is_weak else {}


def pack(
    graph: bytes, spec: Spec, manifest: Manifest, predict: Any, absorbance: Floats, records: dict[str, bytes]
) -> bytes:
    """Refuses a graph that does not reproduce `predict`, which takes features."""
    session = Session(graph)
    spectra = absorbance[:: -(-len(absorbance) // _PARITY_ROWS)]
    # Mixtures, since a library's own rows sit well inside a tree's leaves and on top of their neighbours.
    mixtures = 0.7 * spectra + 0.3 * spectra[::-1]
    wetted = shipped_wetting().wet(spectra, spec.grid.centres, np.random.default_rng(0))
    fixed = to_fixed_point(np.vstack([spectra, mixtures, wetted]))[0]
    features, exported = session.run(fixed, ["features", "values"])
    for target, gap in zip(
        manifest.targets, abs(exported - predict(features * spec.units)).max(axis=0), strict=True
    ):
        if not gap <= PARITY_SD * target.validation.sd:
            raise BundleError(
                f"the ONNX graph of {manifest.method} differs from the fitted model by "
                f"{gap / target.validation.sd:.2g} SD of {target.name}, and {PARITY_SD:g} is allowed: "
                "use another method or estimator"
            )
    answers = known_answers.record(session, fixed[:: -(-len(fixed) // _KNOWN_ROWS)])
    members = {bundle.SPEC: spec.to_json(), bundle.GRAPH: graph, bundle.KNOWN_ANSWERS: answers}
    return bundle.Bundle(manifest, members | records).pack()
