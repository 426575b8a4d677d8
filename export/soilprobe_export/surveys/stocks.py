"""Each core's carbon stock in one field, by fixed depth and on one mass of soil for all its surveys."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.results.intervals import IntervalEstimate, Layers, NotCovered
from soilprobe_edge.results.soil_column import FineEarth, SoilColumn, Span
from soilprobe_edge.results.stock_inputs import CARBON
from soilprobe_edge.results.stocks import StockRecipe
from soilprobe_export.surveys.cores import SurveyedProfile
from soilprobe_export.surveys.values import BestLayers, CoreValue, CoreValues, noting_omission


class _Soil(NamedTuple):
    layers: BestLayers
    earth: FineEarth
    to_share: float
    """From the target's unit to carbon's share of the mass."""

    def stock(self, interval: Depth, total: IntervalEstimate | None = None) -> CoreValue:
        return self.layers.value(interval, lambda part: self.to_share * self.earth.mass(part), total)


class FieldStocks:
    """One survey of one field, over one interval. A core with no bulk density takes the mean of the others'."""

    def __init__(self, profiles: Sequence[SurveyedProfile], recipe: StockRecipe, interval: Depth) -> None:
        self._interval, self._spline = interval, recipe.options.esm == "spline"
        self._soils: list[_Soil] = []
        self.fixed_depth = CoreValues([], [])
        self.correction = 0.0
        """Of the scans, in the target's unit. It must be set before any equivalent mass is asked for."""
        carbon, earths = recipe.options.carbon, list(map(recipe.earth, profiles))
        densities = [earth.density for earth in earths]
        mean_density = [] if all(densities) else _mean_layers(densities)
        for profile, own in zip(profiles, earths, strict=True):
            layers = (layer for layer in (*profile.layers, *profile.lab) if carbon in layer.estimates)
            to_share = recipe.carbon_share * max(
                (CARBON.factor(carbon, layer) for layer in layers), default=0.0
            )
            usual = FineEarth(mean_density, own.stones) if mean_density else own
            with noting_omission(profile, self.fixed_depth.left_out):
                soil = _Soil(BestLayers(profile, carbon, interval), own if own.density else usual, to_share)
                stock = soil.stock(interval)
                if mean_density:
                    effect = stock.value - soil._replace(earth=usual).stock(interval).value
                    stock = replace(stock, density_effect=effect if own.density else None)
                self.fixed_depth.values.append(
                    replace(stock, filled=True) if own.has_gaps(interval) else stock
                )
                self._soils.append(soil)

    @cached_property
    def spans(self) -> dict[int, Span]:
        """By the index of each core whose soil is known from the surface, what it holds over the interval."""
        spans = {}
        for index, column in enumerate(self._columns):
            with suppress(NotCovered):
                spans[index] = column.mass_span(self._interval)
        return spans

    def span_of(self, name: str) -> Span | None:
        cores = self.fixed_depth.values
        return next(
            (span for index, span in self.spans.items() if cores[index].profile.core.name == name), None
        )

    def equivalent_mass(self, span: Span | None) -> CoreValues:
        found = CoreValues([], list(self.fixed_depth.left_out))
        for soil, column, fixed in zip(self._soils, self._columns, self.fixed_depth.values, strict=True):
            with noting_omission(fixed.profile, found.left_out):
                if span is None:
                    raise NotCovered("no reference core covers it")
                # On one mass, a density only decides how deep that reaches, so a borrowed one adds little error.
                stock = soil.stock(*column.equivalent_mass(span))
                # The estimator adds the correction again.
                found.values.append(stock.moved(-self.correction * stock.unchecked))
        return found

    @property
    def least_mass(self) -> float:
        """The most that every core can hold."""
        return min(self._columns[index].whole_mass for index in self.spans)

    @cached_property
    def _columns(self) -> list[SoilColumn]:
        """With corrected carbon, since a model that reads too high would take too much off the mineral mass."""
        return [
            SoilColumn(layers.layers(to_share, self.correction), earth, spline=self._spline)
            for layers, earth, to_share in self._soils
        ]


def common_span(surveys: Sequence[FieldStocks]) -> Span | None:
    """The mean soil of the first survey's cores, or less if a core of any survey ends before it holds that."""
    if not (weighed := [survey for survey in surveys if survey.spans]):
        return None
    top, bottom = map(fmean, zip(*weighed[0].spans.values(), strict=True))
    bottom = min(bottom, *(survey.least_mass for survey in weighed))
    return (top, bottom) if top < bottom else None


def _mean_layers(cores: Sequence[Layers[float]]) -> Layers[float]:
    by_depth: dict[Depth, list[float]] = {}
    for depth, value in (layer for layers in cores for layer in layers):
        by_depth.setdefault(depth, []).append(value)
    slices = map(Depth._make, pairwise(sorted({edge for depth in by_depth for edge in depth})))
    found = (
        (one, [value for depth in by_depth if depth.holds(one) for value in by_depth[depth]])
        for one in slices
    )
    return [(one, fmean(values)) for one, values in found if values]
