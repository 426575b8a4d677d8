"""`soilprobe models`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from soilprobe_edge.cli.options import data_option
from soilprobe_edge.errors import BundleError
from soilprobe_edge.tables import format_cell, format_table

if TYPE_CHECKING:
    from soilprobe_edge.model.manifest import Target


@click.group()
def models() -> None:
    """Install, list and roll back the probe's models."""


@models.command()
@click.argument("bundle", metavar="MODEL", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@data_option
def install(bundle: Path, data: Path) -> None:
    """Verify a .soilmodel file and make it the active model."""
    from soilprobe_edge.cli.profile import describe_model
    from soilprobe_edge.store.models import ModelStore

    store = ModelStore(data)
    click.echo(f"Installed {describe_model(store.install(bundle))}", err=True)
    for loss in store.losses():
        click.echo(f"Note that {loss}.", err=True)


@models.command("list")
@data_option
def list_models(data: Path) -> None:
    """Show the active model, then those that a rollback would reach, with each target's error on held-out samples."""
    from soilprobe_edge.store.models import ModelStore

    store = ModelStore(data)
    rows = []
    for position, installed in enumerate(store.installs()):
        try:
            manifest = store.manifest(installed)
            day, targets = (
                str(manifest.provenance.get("trained", ""))[:10],
                ", ".join(map(_with_error, manifest.targets)),
            )
            targets += " (trained on synthetic soil)" if manifest.synthetic else ""
        except BundleError as error:
            day, targets = "", f"unusable: {error}"
        rows.append(
            ("earlier" if position else "active", installed.name, installed.sha256[:12], day, targets)
        )
    if rows:
        click.echo(format_table(("state", "name", "model", "trained", "targets"), rows))
    else:
        click.echo(f"No model is installed in {data}: add one with `soilprobe models install`.", err=True)


def _with_error(target: "Target") -> str:
    figures = target.validation
    rmse = " ".join(filter(None, [format_cell(float(figures.rmse)), target.unit]))
    return f"{target.name} (RMSE {rmse}, R2 {figures.r2:.2f}{', weak' * target.is_weak})"


@models.command()
@data_option
def rollback(data: Path) -> None:
    """Go back to the model before the active one."""
    from soilprobe_edge.store.models import ModelStore

    click.echo(f"The active model is now {ModelStore(data).rollback().name}", err=True)
