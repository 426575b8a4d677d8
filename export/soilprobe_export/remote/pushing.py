"""Models to a probe. It checks each for itself before making it active."""

from pathlib import Path

from soilprobe_edge.model.bundle import read_packed, sha256
from soilprobe_edge.store.models import Install
from soilprobe_export.remote.ssh import Remote


def push(bundle: Path, probe: Remote) -> Install:
    """Send a .soilmodel file, and give the model that is then active on the probe."""
    packed = read_packed(bundle)
    [active] = probe.ask("install", name=bundle.name, sha256=sha256(packed), bundle=packed)
    return Install(active["sha256"], active["name"])


def roll_back(probe: Remote) -> Install:
    """Make the probe go back to its previous model, and give that model."""
    [active] = probe.ask("rollback")
    return Install(active["sha256"], active["name"])
