"""Spectra with the answers that the host got, which any other machine must get too."""

import json

import numpy as np

from soilprobe_edge.arrays import Integers
from soilprobe_edge.errors import BundleError
from soilprobe_edge.model.bundle import sha256
from soilprobe_edge.model.manifest import Manifest
from soilprobe_edge.model.runtime import Session

TOLERANCE_SD = 1e-5


def record(session: Session, absorbance: Integers) -> bytes:
    features, flags, *numbers = session.run(absorbance, ("features", "flags", *_numbers(session)))
    answers = {
        "absorbance": absorbance.tolist(),
        "features_sha256": sha256(features.astype("<i8").tobytes()),
        "flags": flags.tolist(),
        **{name: array.tolist() for name, array in zip(_numbers(session), numbers, strict=True)},
    }
    return json.dumps(answers).encode()


def verify(session: Session, recorded: bytes, manifest: Manifest) -> None:
    known = json.loads(recorded)
    here = json.loads(record(session, np.array(known["absorbance"], dtype=np.int64)))
    tolerance = TOLERANCE_SD * np.array([target.validation.sd for target in manifest.targets])
    wrong = [name for name in ("features_sha256", "flags") if here[name] != known[name]]
    wrong += [
        name
        for name in _numbers(session)
        if not (abs(np.subtract(here[name], known[name])) <= tolerance).all()
    ]
    if wrong:
        raise BundleError(
            f"this machine does not reproduce the model's known answers ({', '.join(wrong)} differ): "
            "install the onnxruntime version that `soilprobe inspect` shows for the model"
        )


def _numbers(session: Session) -> list[str]:
    return [name for name in session.outputs if name not in ("features", "flags")]
