"""The regression methods, by name. Each is imported when it is used, so that listing them in the help is quick."""

import math
from dataclasses import dataclass, field
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from soilprobe_edge.errors import InputError

if TYPE_CHECKING:
    from soilprobe_edge.spectra.grid import Grid
    from soilprobe_export.models.rows import Learner
    from soilprobe_export.preprocessing.spec import Spec

ONTARIO_METHODS = ("plsr", "cubist", "rf", "elm")
LUCAS_METHODS = ("mlr", "pcr", "plsr", "stepwise")
WITH_COMPONENTS = ("pcr", "plsr")

_SMOOTH_DERIVATIVE = "sg(w=11,p=2,m=1)"


@dataclass(frozen=True)
class Method:
    name: str
    estimator: Any
    """Where in `soilprobe_export.models` the class is, or a user's own regressor. None for `auto`."""
    recipe: str = _SMOOTH_DERIVATIVE
    folds: int = 10
    """Of the validation in `train`."""
    quick: dict[str, Any] = field(default_factory=dict)
    """The fixed settings of a quick comparison."""
    most_values_on_threads: float = math.inf
    """With more lab values than this, folds run in processes, which take a second or two to start."""

    def design(
        self, grid: "Grid", recipe: str | None, more_recipes: list[str], seed: int, settings: dict[str, Any]
    ) -> tuple["Spec", "Learner"]:
        """A spec that also holds `more_recipes`, and what fits all the targets to its features."""
        from soilprobe_export.models.auto.blend import Blend
        from soilprobe_export.models.auto.views import default_views
        from soilprobe_export.models.per_target import PerTarget
        from soilprobe_export.preprocessing.spec import Spec

        settings = {name: value for name, value in settings.items() if value}
        if self.estimator is None:
            views = default_views(grid, recipe)
            spec = Spec.design(grid, [*(view.recipe for view in views), "raw", *more_recipes])
            return spec, partial(Blend.fit, spec=spec, views=views, seed=seed)
        recipe = recipe or self.recipe
        spec = Spec.design(grid, [recipe, *more_recipes])
        return spec, partial(
            PerTarget.fit, estimator=self.make(seed, **settings), recipe=recipe, columns=spec.columns[recipe]
        )

    def make(self, seed: int, **settings: Any) -> Any:
        """A regressor of one target."""
        from sklearn.base import clone

        named = isinstance(self.estimator, str)
        estimator = (
            resolve_name(f"soilprobe_export.models.{self.estimator}")() if named else clone(self.estimator)
        )
        parameters = estimator.get_params()
        seeds = [
            key
            for key, value in parameters.items()
            if key.endswith("random_state") and (named or value is None)
        ]
        return estimator.set_params(**dict.fromkeys(seeds, seed), **settings)


METHODS = {
    method.name: method
    for method in [
        # scipy's LAPACK holds the GIL.
        Method("auto", None, folds=5, most_values_on_threads=1500),
        Method("plsr", "linear:PLSR"),
        Method("pcr", "linear:PCR"),
        Method("mlr", "linear:MLR", recipe="raw"),
        Method("stepwise", "linear:Stepwise", recipe="raw"),
        Method(
            "cubist",
            "cubist:Cubist",
            recipe="d1+gap",
            folds=5,
            quick={"committees": (10,), "neighbours": (0,)},
            most_values_on_threads=0,
        ),
        Method("rf", "forest:Forest", recipe="d1+gap", folds=5),
        Method("elm", "elm:ELM", recipe="d1+gap", folds=5, quick={"sizes": (128,), "penalties": (0.1,)}),
    ]
}


def find_method(method: Any) -> Method:
    """By name, or around a user's own scikit-learn regressor."""
    if not isinstance(method, str):
        return Method(type(method).__name__, method, folds=5, most_values_on_threads=0)
    if method not in METHODS:
        raise InputError(f"there is no method {method!r}: use one of {', '.join(METHODS)}")
    return METHODS[method]
