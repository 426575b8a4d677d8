"""A fitted model as a bundle, proven to give the same answers."""

from typing import Any

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import BundleError
from soilprobe_edge.model import bundle, known_answers
from soilprobe_edge.model.manifest import Manifest
from soilprobe_edge.model.runtime import Session
from soilprobe_edge.spectra.absorbance import to_fixed_point
from soilprobe_export.graphs.builder import Tensor
from soilprobe_export.models.rows import Fitted
from soilprobe_export.preprocessing.integer_graph import write_features
from soilprobe_export.preprocessing.spec import Spec
from soilprobe_export.training.domain import Domain
from soilprobe_export.training.intervals import Widths, conformal_quantile
from soilprobe_export.training.problem import Problem
from soilprobe_export.training.validation import HeldOut

FLAGS = ("out_of_domain", "moist")
PARITY_SD = 1e-4

# Of ordinary soils that the library has not seen.
_FLAGGED_AS_UNLIKE = 0.02
_FLAGGED_AS_MOIST = 0.005
_LEAST_MOIST_SDS = 3.0
_LEAST_WATER_SHARE = 0.2
"""Of the distance. A spectrum that is strange in every way is a little like water too, and drying will not help."""
_PARITY_ROWS = 100
_KNOWN_ROWS = 6


def write_graph(problem: Problem, model: Fitted, domain: Domain, held_out: HeldOut) -> bytes:
    integers: Tensor = write_features(problem.spec)
    features = integers.astype(np.float64) * problem.spec.units
    values = problem.limits.apply(model.predict(features))
    distance, wetness = domain.locate(features[:, problem.bands])
    half_width = Widths(held_out).half_widths(values, distance, wetness)

    def limit(scores: Floats, flagged: float) -> float:
        return max(
            conformal_quantile(scores[held_out.kinds == kind], 1 - flagged) for kind in set(held_out.kinds)
        )

    unlike = distance > limit(held_out.distances, _FLAGGED_AS_UNLIKE)
    wettest = max(limit(held_out.wetness, _FLAGGED_AS_MOIST), _LEAST_MOIST_SDS)
    moist = wetness > np.maximum(distance * _LEAST_WATER_SHARE, wettest)
    outputs = {
        "features": integers,
        "values": values,
        "low": problem.limits.clip(values - half_width),
        "high": problem.limits.clip(values + half_width),
        "flags": np.hstack([unlike, moist]),
    }
    return bytes(integers.graph.serialise(outputs))


def pack(graph: bytes, spec: Spec, manifest: Manifest, predict: Any, absorbance: Floats) -> bytes:
    """Refuses a graph that does not reproduce `predict`, which takes features."""
    session = Session(graph)
    spectra = absorbance[:: -(-len(absorbance) // _PARITY_ROWS)]
    # Mixtures, since a library's own rows sit well inside a tree's leaves and on top of their neighbours.
    fixed = to_fixed_point(np.vstack([spectra, 0.7 * spectra + 0.3 * spectra[::-1]]))[0]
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
    return bundle.Bundle(manifest, members).pack()
