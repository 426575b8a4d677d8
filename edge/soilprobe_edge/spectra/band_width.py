"""The widths that a grid's bands may have. Commands check them before numpy is loaded."""

from soilprobe_edge.errors import InputError

DEFAULT_INTERVAL_NM = 4.0
INTERVALS_NM = (0.5, 100.0)


def check_interval(interval_nm: float) -> float:
    low, high = INTERVALS_NM
    if not low <= interval_nm <= high:
        raise InputError(f"--interval must be {low:g} to {high:g} nm, not {interval_nm:g}")
    return interval_nm
