"""`soilprobe push`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from soilprobe_export.cli.probes import on_each, probes_at, with_ssh_options

if TYPE_CHECKING:
    from soilprobe_edge.store.models import Install


@click.command()
@click.argument("words", metavar="MODEL HOST...", nargs=-1, required=True)
@click.option("--rollback", is_flag=True, help="Take no MODEL, and go back to the one before on each HOST.")
@with_ssh_options
def push(words: tuple[str, ...], rollback: bool, **reach: Any) -> None:
    """Send a model to probes over SSH. Each checks it, then makes it active."""
    bundle, hosts = (None, words) if rollback else (Path(words[0]), words[1:])
    if any(host.endswith(".soilmodel") for host in hosts):
        raise click.UsageError(
            "--rollback takes only hosts." if rollback else "give one model, then the hosts."
        )
    if not hosts:
        raise click.UsageError("give the model, then at least one host.")
    if bundle and not bundle.is_file():
        raise click.UsageError(f"there is no model at {bundle}.")
    probes = probes_at(hosts, **reach)

    from soilprobe_edge.model.bundle import Bundle, read_packed
    from soilprobe_export.remote import pushing

    if bundle is None:
        on_each(probes, lambda probe: _describe(pushing.roll_back(probe)))
        return
    Bundle.unpack(read_packed(bundle), str(bundle))  # A bad file is refused once, before any probe is called.
    on_each(probes, lambda probe: _describe(pushing.push(bundle, probe)))


def _describe(active: "Install") -> str:
    return f"{active.name} ({active.sha256[:12]}) is active"
