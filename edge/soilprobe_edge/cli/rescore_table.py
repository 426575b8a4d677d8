"""New and old predictions, side by side."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from soilprobe_edge.cli.profile import describe_model
from soilprobe_edge.domain.flags import CAUTIONS
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.reader import require_log
from soilprobe_edge.scanning.rescoring import Rescored, rescore
from soilprobe_edge.store.models import ModelStore, open_tested
from soilprobe_edge.tables import Cell, write_csv

_HEADER = ("core", "top_cm", "bottom_cm", "target", "value", "low", "high", "flags", "before", "model_before")


def rescore_to_stdout(data: Path, bundle: Path | None, *, core: str | None, field: str | None) -> None:
    require_log(data)
    model = open_tested(bundle) if bundle else ModelStore(data).active()
    if model is None:
        raise InputError(f"no model is installed in {data}: name a .soilmodel file, or install one")
    depths = rescore(data, model, core=core, field=field)
    done, troubles = 0, []

    def rows() -> Iterator[list[Cell]]:
        nonlocal done
        for new in depths:
            if new.trouble:
                troubles.append(f"{new.before.core} {new.before.result.label}, because {new.trouble}")
            else:
                done += 1
                yield from _rows(new)

    write_csv(sys.stdout, _HEADER, rows())
    reason = "" if done or troubles else ", as every scan has its predictions already"
    click.echo(f"Depths rescored with {describe_model(model)}: {done:,}{reason}", err=True)
    if troubles:
        raise InputError(f"{len(troubles):,} could not be rescored, such as {troubles[0]}")


def _rows(new: Rescored) -> Iterator[list[Cell]]:
    old = new.before
    # Doubts about the scan itself hold under any model.
    flags = ";".join([*(flag for flag in old.result.flags if flag in CAUTIONS), *new.flags])
    for target, estimate in new.estimates.items():
        was = old.result.estimates.get(target)
        before = (was.value, old.model.sha256) if was and old.model else (None, None)
        yield [old.core, *old.result.depth, target, *estimate, flags, *before]
