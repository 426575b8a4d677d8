"""One placement on the soil. A depth's last, or one that is bad, goes into the log."""

from dataclasses import astuple

from soilprobe_bridge.probe import Probe
from soilprobe_edge.domain.flags import REMEDIES
from soilprobe_edge.domain.position import Position
from soilprobe_edge.log.records import Scan, Status
from soilprobe_edge.probe_file.settings import ProbeSettings
from soilprobe_edge.scanning.checks import depth_fault, spot_fault
from soilprobe_edge.scanning.core import CoreInProgress
from soilprobe_edge.scanning.prediction import spectrum_of
from soilprobe_edge.scanning.referencing import Referencing
from soilprobe_edge.scanning.steps import Outcome


def scan_spot(
    probe: Probe,
    settings: ProbeSettings,
    referencing: Referencing,
    core: CoreInProgress,
    cautions: tuple[str, ...],
) -> Outcome:
    """`cautions` become the flags of a scan that is accepted."""
    references = referencing.current
    assert references
    placement = probe.read(settings.routine.frames)
    spots = (*core.spots, placement)
    fault = spot_fault(references.meter, placement, core.spots, settings.checks)
    if not fault:
        referencing.note_scan(placement)
        if len(spots) < settings.routine.replicates:
            core.spots = list(spots)
            return Outcome()
        if fault := depth_fault(references.meter, spots, settings.checks):
            core.spots = []

    depth = core.pending[0]
    scan = Scan(
        depth,
        core.plan[depth],
        Status.REJECTED if fault else Status.ACCEPTED,
        (fault,) if fault else cautions,
        references.id,
        references.meter.references.calibrations,
        spots,
        Position(*astuple(fix)) if probe.gps and (fix := probe.gps.position()) else None,
    )
    result = core.record(scan, None if fault else spectrum_of(references.meter, spots))
    trouble = f"{result.label} rejected, because {REMEDIES[fault]}" if fault else None
    return Outcome(trouble=trouble, result=result)
