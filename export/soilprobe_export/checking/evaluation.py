"""`evaluate`: how bundles agree with lab values that they have not seen."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, stdtrit

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_edge.domain.core import field_key
from soilprobe_edge.domain.probe import is_probe_id
from soilprobe_edge.errors import InputError
from soilprobe_edge.model.bundle import Bundle
from soilprobe_edge.model.manifest import WEAK_R2, Target
from soilprobe_edge.model.predictor import Model, load
from soilprobe_edge.tables import Cell, format_cell
from soilprobe_export.checking.lab_values import lab_values_for, own_samples
from soilprobe_export.checking.predicting import predict_library
from soilprobe_export.library.cells import fold, has_column
from soilprobe_export.library.library import Library
from soilprobe_export.library.options import FilePath
from soilprobe_export.library.subsets import subsets_by
from soilprobe_export.models.groups import core_numbers
from soilprobe_export.training.indicators import Indicators
from soilprobe_export.training.intervals import COVERAGE
from soilprobe_export.training.validation import validation_of

HEADER = ("model", "target", "subset", "n", "rmse", "bias", "r2", "rpiq", "coverage")
AUDIT, FEWEST_TO_AUDIT = "audit", 10

_RESAMPLES = 2000
_FEWEST_TO_COMPARE = 5
_UNLIKELY = 0.05


def named_models(given: Sequence[Model | FilePath]) -> dict[str, Model]:
    """Each by its file's name, or by its path where two have one name, or else by the start of its hash."""
    models = [one if isinstance(one, Model) else load(one) for one in given]
    if len({model.sha256 for model in models}) < len(models):
        raise InputError("`against` is the same model: give another")
    paths = [Path(one.sha256[:12] if isinstance(one, Model) else one) for one in given]
    is_clear = len({path.stem for path in paths}) == len(paths)
    return {path.stem if is_clear else str(path): model for path, model in zip(paths, models, strict=True)}


class Scored(NamedTuple):
    """One model's predictions of one target. The arrays are [rows], and `lab` is NaN in rows that do not count."""

    model: str
    target: Target
    lab: Floats
    value: Floats
    inside: Mask


@dataclass(frozen=True)
class Evaluation:
    library: Library
    """The rows that were scored."""
    models: Mapping[str, Model]
    scored: list[Scored]
    notes: list[str]
    """What was left out, or could not be told."""

    @classmethod
    def of(
        cls,
        models: Mapping[str, Model],
        library: Library,
        units: Mapping[str, str],
        say: Callable[[str], None],
    ) -> "Evaluation":
        """Every model is scored on the same rows, which none of them was trained on."""
        values = [lab_values_for(model, library, units) for model in models.values()]
        notes: list[str] = []
        rows = ~own_samples(models, library, values, notes.append) & ~np.isnan(np.hstack(values)).all(axis=1)
        if not rows.any():
            raise InputError(
                "every sample with a lab value went into the model: give others, such as an audit's"
            )
        for note in notes:
            say(note)
        library, scored = library.take(rows), []
        for (name, model), labs in zip(models.items(), values, strict=True):
            predictions, lab = predict_library(model, library), labs[rows]
            inside = (predictions.low <= lab) & (lab <= predictions.high)
            columns = zip(model.manifest.targets, lab.T, predictions.values.T, inside.T, strict=True)
            scored += [Scored(name, *one) for one in columns if not np.isnan(one[1]).all()]
        return cls(library, models, scored, notes)

    def table(self, by: str | None) -> list[list[Cell]]:
        """Under `HEADER`. R² and RPIQ are empty where the lab values do not vary."""
        subsets = subsets_by(self.library.samples, by).items() if by else ()
        rows: list[list[Cell]] = []
        for one in self.scored:
            for subset, members in [("all", np.arange(len(self.library))), *subsets]:
                if len(own := members[~np.isnan(one.lab[members])]):
                    scores, varies = Indicators.of(one.lab[own], one.value[own]), np.ptp(one.lab[own]) > 0
                    skill = [x if varies and np.isfinite(x) else np.nan for x in (scores.r2, scores.rpiq)]
                    figures = [scores.rmse, scores.bias, *skill, float(one.inside[own].mean())]
                    rows.append([one.model, one.target.name, subset, scores.n, *figures])
        return rows

    def verdicts(self) -> Iterator[str]:
        """For each target that two models share, which is better, from resamples of whole cores."""
        first_with: dict[str, Scored] = {}
        for second in self.scored:
            if (first := first_with.setdefault(fold(second.target.name), second)) is not second:
                yield _verdict(first, second, core_numbers(self.library.samples))

    def audited(self, say: Callable[[str], None]) -> Model:
        """The first model, with its marks and its weak targets as these samples show them to be."""
        (name, model), samples = next(iter(self.models.items())), self.library.samples
        purposes = samples.column("purpose").labels if has_column("purpose", samples.columns) else []
        drawn = np.isin(purposes, [AUDIT, ""]) if purposes else np.ones(len(samples), dtype=bool)
        targets = {target.name: target for target in model.manifest.targets}
        for one in self.scored:
            if one.model == name and (rows := drawn & ~np.isnan(one.lab)).sum() >= FEWEST_TO_AUDIT:
                targets[one.target.name] = self._audited(one, rows, say)
        if tuple(targets.values()) == model.manifest.targets:
            raise InputError(
                f"an audit needs {FEWEST_TO_AUDIT} lab values of a target that were drawn at random, and not chosen "
                "for calibration: order them with `soilprobe select --audit`"
            )
        members = Bundle.unpack(model.packed, name).members
        return Model(Bundle(replace(model.manifest, targets=tuple(targets.values())), members).pack())

    def _audited(self, scored: Scored, rows: Mask, say: Callable[[str], None]) -> Target:
        target, samples, cores = scored.target, self.library.samples, core_numbers(self.library.samples)
        if (figures := validation_of(scored.lab[rows], scored.value[rows], len(set(cores[rows])), 1)) is None:
            return target
        is_weak = figures.r2 < WEAK_R2
        # An audit of the library's own fields says nothing about a new one.
        in_known_fields = set(map(field_key, compress(samples.fields, rows))) <= set(target.known_fields)
        found = [f"R2 is {figures.r2:.2f}, which is {'weak' if is_weak else 'not weak'}"]
        probes = dict.fromkeys(target.probes)
        for probe, scans in Counter(filter(is_probe_id, compress(samples.instruments, rows))).items():
            if scans >= FEWEST_TO_AUDIT:
                if _holds(scored, rows & (np.array(samples.instruments) == probe), cores):
                    probes[probe] = None
                    found.append(f"its level and intervals hold on {probe}")
                else:
                    probes.pop(probe, None)
                    found.append(f"its level or intervals are out on {probe}, so calibrate it")
        say(f"{target.name}, on {figures.rows} samples: {'; '.join(found)}.")
        return replace(
            target,
            cases=target.cases | {AUDIT: figures},
            is_weak=target.is_weak or is_weak if in_known_fields else is_weak,
            is_weak_in_known_field=is_weak if in_known_fields else is_weak and target.is_weak_in_known_field,
            probes=tuple(probes),
        )


def _holds(scored: Scored, rows: Mask, cores: Integers) -> bool:
    """The intervals do not clearly miss too often, and the bias is small or may be chance."""
    errors, core = (scored.value - scored.lab)[rows], np.unique(cores[rows], return_inverse=True)[1]
    means = np.bincount(core, errors) / np.bincount(core)
    by_chance = (
        means.std(ddof=1) / len(means) ** 0.5 * stdtrit(len(means) - 1, 1 - _UNLIKELY / 2)
        if core.any()
        else 0
    )
    is_level = abs(errors.mean()) <= max(
        errors.std() / 2, scored.target.validation.rmse / 2, min(by_chance, errors.std())
    )
    return bool(is_level and bdtr(scored.inside[rows].sum(), len(errors), COVERAGE) > _UNLIKELY)


def _verdict(first: Scored, second: Scored, cores: Integers) -> str:
    rows = ~np.isnan(first.lab)
    core = np.unique(cores[rows], return_inverse=True)[1]
    sums = np.array([np.bincount(core, (one.value - one.lab)[rows] ** 2) for one in (first, second)])
    sizes = np.bincount(core)
    ours, theirs = np.sqrt(sums.sum(axis=1) / sizes.sum()).tolist()
    said = f"{first.target.name}: RMSE {format_cell(ours)} against {format_cell(theirs)}"
    if (count := len(sizes)) < _FEWEST_TO_COMPARE:
        return f"{said}. {count} cores or samples are too few to tell which is better."
    drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES).T
    spread = np.subtract(*np.sqrt(sums @ drawn / (sizes @ drawn))).std() * (count / (count - 1)) ** 0.5
    half_width = float(stdtrit(count - 1, (1 + COVERAGE) / 2) * spread)
    low, high = ours - theirs - half_width, ours - theirs + half_width
    better = first.model if high < 0 else second.model if low > 0 else None
    verdict = f"{better} is better" if better else "These samples cannot tell the two apart"
    interval = f"90 % interval {format_cell(low)} to {format_cell(high)}"
    return f"{said}, a difference of {format_cell(ours - theirs)} ({interval}). {verdict}."
