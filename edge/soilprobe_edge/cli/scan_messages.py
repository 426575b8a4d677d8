"""What the terminal says while a core is scanned. Only the closing profile goes to stdout."""

import math
from pathlib import Path

import click

from soilprobe_edge.cli.profile import describe_model, describe_result, format_profile
from soilprobe_edge.domain.flags import WHITE_DRIFTED
from soilprobe_edge.log.records import Status
from soilprobe_edge.results.report.wording import sentence, warnings
from soilprobe_edge.scanning.core import CoreInProgress
from soilprobe_edge.scanning.depths import describe_plan
from soilprobe_edge.scanning.steps import Outcome, Step

_PROGRESS_EVERY_S = 30


def introduce(core: CoreInProgress) -> None:
    name = core.core.name
    if not core.resumed:
        tell(f"Beginning core {name}: {describe_plan(core.plan)}.")
    elif core.pending:
        tell(f"Going on with core {name}: {len(core.pending)} of its depths to scan (--new begins another).")
    else:
        tell(f"Core {name} is finished. Use --redo for one of its depths, or --depths to begin another.")
    for notice in core.opening_notices:
        tell(notice)
    if core.model:
        tell(f"Using {describe_model(core.model)}")
    elif not core.model_error:
        tell("No model is installed: logging spectra only.")


def report(outcome: Outcome, *, has_gps: bool) -> None:
    for notice in outcome.notices:
        tell(notice)
    if outcome.trouble:
        _warn(sentence(outcome.trouble))
    elif result := outcome.result:
        unplaced = has_gps and result.status is Status.ACCEPTED and result.position is None
        tell(describe_result(result) + "  (no GPS position)" * unplaced)
        for warning in warnings(result.flags):
            _warn(warning)


def show_progress(step: Step, shown: object) -> object:
    """Say what the probe is doing by itself: when it begins, and again each half minute of a wait."""
    state = step.request, math.ceil((step.seconds_left or 0) / _PROGRESS_EVERY_S)
    if step.automatic and state != shown:
        tell(step.request + (f", {step.seconds_left} s to go." if step.seconds_left else "."))
    return state


def summarise(core: CoreInProgress, data: Path, *, without: str | None) -> None:
    """`without` is an option that must not be repeated to resume."""
    if core.results:
        title = f"Core {core.core.name}" + " (emulated spectrometers, synthetic soil)" * core.core.emulated
        click.echo(
            f"{title}\n{format_profile([core.results[depth] for depth in sorted(core.results)], core.model)}"
        )
        tell(f"{len(core.results)} of {len(core.plan)} depths are logged in {data}")
    if drifted := [depth for depth, result in core.results.items() if WHITE_DRIFTED in result.flags]:
        tell(f"To scan the drifted depths again, add{''.join(f' --redo {top:g}' for top, _ in drifted)}")
    if core.pending:
        tell(
            f"To go on with this core, run the same command again{f', without {without}' if without else ''}."
        )


def _warn(message: str) -> None:
    tell(click.style(f"! {message}", bold=True))


def tell(message: str) -> None:
    click.echo(message, err=True)
