"""`soilprobe models`"""

from pathlib import Path

import click

from soilprobe_edge.cli.options import data_option
from soilprobe_edge.errors import BundleError
from soilprobe_edge.tables import format_table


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

    click.echo(f"Installed {describe_model(ModelStore(data).install(bundle))}", err=True)


@models.command("list")
@data_option
def list_models(data: Path) -> None:
    """Show the active model, then those that a rollback would reach."""
    from soilprobe_edge.store.models import ModelStore

    store = ModelStore(data)
    rows = []
    for position, installed in enumerate(store.installs()):
        try:
            manifest = store.manifest(installed)
            targets = ", ".join(target.name for target in manifest.targets)
            targets += " (trained on synthetic soil)" if manifest.synthetic else ""
        except BundleError as error:
            targets = f"unusable: {error}"
        rows.append(("earlier" if position else "active", installed.name, installed.sha256[:12], targets))
    if rows:
        click.echo(format_table(("state", "name", "model", "targets"), rows))
    else:
        click.echo(f"No model is installed in {data}: add one with `soilprobe models install`.", err=True)


@models.command()
@data_option
def rollback(data: Path) -> None:
    """Go back to the model before the active one."""
    from soilprobe_edge.store.models import ModelStore

    click.echo(f"The active model is now {ModelStore(data).rollback().name}", err=True)
