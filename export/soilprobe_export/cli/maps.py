import click


@click.command("map")
def map_command() -> None:
    """Not built yet."""
    raise click.ClickException("not built yet")
