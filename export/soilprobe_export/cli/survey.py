import click


@click.command("survey")
def survey() -> None:
    """Not built yet."""
    raise click.ClickException("not built yet")
