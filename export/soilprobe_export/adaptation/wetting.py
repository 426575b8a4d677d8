"""What water does to a soil's spectrum, so that a dry library can be wetted.

A film of water covers a share of the surface, as in the MARMIT model (Bablet et al. 2018, Dupiau et al. 2022).
What that leaves unexplained in real soils is an offset, a change of contrast and a few shapes.
`python -m benchmarks.fit_wetting` fits the constants in wetting.json, which gives their sources.
"""

import json
from dataclasses import dataclass, fields
from functools import cache
from importlib.resources import files

import numpy as np
from scipy.special import expit

from soilprobe_edge.arrays import Floats

_THROUGH_THE_SURFACE = 0.495
"""The share of diffuse light that enters the water, and leaves it again at the first try."""
_REFLECTED_INSIDE = 0.47
_MIXING_POWER = 2.27
_SURFACE = 0.06
_PARTLY_WET = 0.4
_RIPPLE, _RIPPLE_NM = 0.008, 20


@dataclass(frozen=True)
class Wetting:
    """The parameters of a wetted soil are the logit of the share that is covered, the log of the film's thickness
    in cm, and the amounts of the offset, the contrast and each shape.
    """

    wavelengths: Floats
    absorption: Floats
    """Water's, per cm."""
    shapes: Floats
    """[shapes, wavelengths], in absorbance."""
    means: Floats
    """[classes, parameters], for classes of wetness that are equally common, from barely moist to saturated."""
    roots: Floats
    """[classes, parameters, parameters]: standard normal draws times these have each class's covariance."""

    def wet(self, dry: Floats, wavelengths: Floats, random: np.random.Generator) -> Floats:
        """Wet each of the [rows, wavelengths] of absorbance to some degree."""
        classes = random.integers(len(self.means), size=len(dry))
        draws = random.standard_normal((len(dry), self.means.shape[1]))
        parameters = self.means[classes] + np.einsum("ri,rij->rj", draws, self.roots[classes])
        covered, thickness, offset, contrast = np.hsplit(parameters[:, :4], 4)
        absorption, *shapes = (
            np.interp(wavelengths, self.wavelengths, one) for one in (self.absorption, *self.shapes)
        )
        surface = surface_reflectance(dry)
        body = -np.log10(10**-dry - surface)
        body = (
            under_film(body, absorption, expit(covered), np.exp(thickness))
            + offset
            + contrast * relief(dry)
            + parameters[:, 4:] @ np.array(shapes)
        )
        change = -np.log10(10**-body + surface) - dry
        # No few shapes explain every soil. Without this, a model would trust fine detail that they happen to spare.
        bumps = np.exp(-(((wavelengths - np.arange(300, 2600, _RIPPLE_NM)[:, None]) / _RIPPLE_NM) ** 2))
        change *= 1 + _RIPPLE * random.standard_normal((len(dry), len(bumps))) @ bumps
        # The series go from wet to dry in few steps, and cores are at every stage between.
        stage = np.minimum(random.random((len(dry), 1)) / _PARTLY_WET, 1)
        return np.asarray(dry + stage * change)


def surface_reflectance(dry: Floats) -> Floats:
    """The light that never enters the soil, which water therefore cannot darken. It is much of a dark soil's."""
    return np.asarray(1 / (10**dry + 1 / _SURFACE))


def relief(dry: Floats) -> Floats:
    """A spectrum's shape without its level, and with its darkest parts flattened."""
    flattened = np.tanh(dry)
    return np.asarray(flattened - flattened.mean(axis=-1, keepdims=True))


def under_film(dry: Floats, absorption: Floats, covered: Floats, thickness_cm: Floats) -> Floats:
    """The absorbance of soil with a share of its surface under water. The arguments broadcast."""
    transmitted = np.exp(-2 * absorption * thickness_cm)
    returned = np.minimum(np.exp(-np.log(10) * dry), 1) * transmitted
    darkening = _THROUGH_THE_SURFACE * transmitted / (1 - _REFLECTED_INSIDE * returned)
    mixed = covered * darkening ** (1 / _MIXING_POWER) + 1 - covered
    return np.asarray(dry - _MIXING_POWER * np.log10(mixed))


@cache
def shipped_wetting() -> Wetting:
    stored = json.loads(files(__package__).joinpath("wetting.json").read_text("utf-8"))
    return Wetting(*(np.array(stored[field.name], dtype=np.float64) for field in fields(Wetting)))
