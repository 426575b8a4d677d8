"""Features from the very graph that the probe will run."""

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_edge.errors import InputError
from soilprobe_edge.model.runtime import Session
from soilprobe_edge.spectra.absorbance import to_fixed_point
from soilprobe_export.preprocessing.integer_graph import write_features
from soilprobe_export.preprocessing.spec import Spec


class Features:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        integers = write_features(spec)
        self._session = Session(integers.graph.serialise({"features": integers}))

    def integers(self, fixed_absorbance: Integers) -> Integers:
        return self._session.run(fixed_absorbance, ["features"])[0]

    def __call__(self, absorbance: Floats) -> Floats:
        """Features in their natural units. Every one is an integer times a power of two, so exact."""
        fixed, beyond = to_fixed_point(absorbance)
        if beyond.any():
            raise InputError(f"row {beyond.argmax() + 1} has absorbance beyond ±8: check its quantity")
        return self.integers(fixed) * self.spec.units
