"""`soilprobe models`"""

from pathlib import Path

import click

from soilprobe_edge.cli.options import data_option
from soilprobe_edge.errors import BundleError
from soilprobe_edge.tables import Cell, format_table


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
    rows: list[tuple[Cell, ...]] = []
    for position, installed in enumerate(store.installs()):
        model = "earlier" if position else "active", installed.name, installed.sha256[:12]
        try:
            manifest = store.manifest(installed)
        except BundleError as error:
            rows.append((*model, *[None] * 5, f"unusable: {error}"))
            continue
        day = str(manifest.provenance.get("trained", ""))[:10]
        for number, target in enumerate(manifest.targets):
            remarks = ["weak"] * target.is_weak + ["trained on synthetic soil"] * manifest.synthetic
            figures = (
                target.name,
                target.unit,
                target.validation.rmse,
                target.validation.r2,
                "; ".join(remarks),
            )
            rows.append((*([None] * 4 if number else [*model, day]), *figures))
    if rows:
        click.echo(
            format_table(("state", "name", "model", "trained", "target", "unit", "RMSE", "R2", "notes"), rows)
        )
    else:
        click.echo(f"No model is installed in {data}: add one with `soilprobe models install`.", err=True)


@models.command()
@data_option
def rollback(data: Path) -> None:
    """Go back to the model before the active one."""
    from soilprobe_edge.store.models import ModelStore

    click.echo(f"The active model is now {ModelStore(data).rollback().name}", err=True)
