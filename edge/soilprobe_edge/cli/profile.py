"""Models, results and a core's profile, in words for the terminal."""

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING

from soilprobe_edge.domain.flags import is_mark
from soilprobe_edge.log.records import DepthResult, Status
from soilprobe_edge.results.wording import is_weak, marks, span, warnings
from soilprobe_edge.tables import Cell, format_cell, format_table

if TYPE_CHECKING:
    from soilprobe_edge.model.predictor import Model

_HASH_DIGITS = 12
_BAR_WIDTH = 10
_TARGETS_PER_TABLE = 2  # More would not fit a terminal's width.


def describe_model(model: "Model") -> str:
    origin = ", trained on synthetic soil" if model.manifest.synthetic else ""
    return f"model {model.sha256[:_HASH_DIGITS]} for {', '.join(_labels(model).values())}{origin}"


def describe_result(result: DepthResult) -> str:
    if result.status is not Status.ACCEPTED:
        return f"{result.label} {result.status}"
    numbers = (
        f"{format_cell(name)} {span(estimate)} (range only)"
        if is_weak(name, result.flags)
        else f"{format_cell(name)} {format_cell(estimate.value)} ({span(estimate)})"
        for name, estimate in result.estimates.items()
    )
    return "  ".join([f"{result.label} saved", *numbers])


def format_profile(results: Sequence[DepthResult], model: "Model | None") -> str:
    """A row a depth. Each target has its value, its interval, and a bar from zero."""
    depths: list[Cell] = ["depth", *(result.label for result in results)]
    labels = _labels(model) if model and any(result.estimates for result in results) else {}
    targets = [_target_columns(target, label, results) for target, label in labels.items()]
    tables = [
        [depths, *chain(*targets[start : start + _TARGETS_PER_TABLE])]
        for start in range(0, len(targets) or 1, _TARGETS_PER_TABLE)
    ]
    tables[-1].append(["notes", *map(_notes, results)])
    raised = dict.fromkeys(
        flag for result in results if result.status is Status.ACCEPTED for flag in result.flags
    )
    legend = [f"{flag}: {meaning}" for flag in raised for meaning in warnings([flag])]
    return "\n".join(["\n\n".join(map(_table, tables)), *legend, *marks(results)])


def _table(columns: Sequence[list[Cell]]) -> str:
    header, *rows = zip(*columns, strict=True)
    return format_table([str(name) for name in header], rows)


def _target_columns(target: str, label: str, results: Sequence[DepthResult]) -> list[list[Cell]]:
    largest = max(result.estimates[target].value for result in results if target in result.estimates)
    rows: list[tuple[Cell, ...]] = [(label, "90 % interval", "")]
    for result in results:
        if (estimate := result.estimates.get(target)) is None:
            rows.append((None, None, None))
        elif is_weak(target, result.flags):
            rows.append((None, span(estimate), None))
        else:
            bar = "#" * round(_BAR_WIDTH * estimate.value / largest) if estimate.value > 0 else ""
            rows.append((estimate.value, span(estimate), bar))
    return [list(column) for column in zip(*rows, strict=True)]


def _notes(result: DepthResult) -> str:
    flags = ", ".join(flag for flag in result.flags if not is_mark(flag))
    if result.status is Status.REJECTED:
        state = [f"rejected: {flags}"]
    elif result.status is Status.SKIPPED:
        state = ["skipped"]
    else:
        state = [flags] if result.estimates else ["spectrum saved", flags]
    return "; ".join(filter(None, [*state, *result.notes]))


def _labels(model: "Model") -> dict[str, str]:
    return {
        target.name: format_cell(f"{target.name} ({target.unit})" if target.unit else target.name)
        for target in model.manifest.targets
    }
