"""The flags of a scan and of its prediction, and what each means to the person at the probe."""

WHITE_DRIFTED, STANDARD_FAILED, STANDARD_UNCHECKED = "white_drifted", "standard_failed", "standard_unchecked"
WHITE_UNCHECKED, RIVAL_SCAN = "white_unchecked", "rival_scan"
SYNTHETIC_MODEL = "synthetic_model"
WEAK_MODEL, BEYOND_RANGE = "weak_model:", "beyond_range:"
"""The name of a target follows each."""
OFFSET_BATCH, UNCHECKED, OTHER_PROBE = "offset_batch", "unchecked", "other_probe"
GAPS_FILLED = "gaps_filled"
"""Of a mean or a stock."""

REMEDIES = {
    "saturated": "the detector is saturated: keep sunlight off the window",
    "flat": "a spectrometer gave the same count at every pixel: unplug it and plug it in again",
    "stale": "a spectrometer gave old frames: if it happens again, unplug it and plug it in",
    "cooler": "the NIR cooler is not holding its temperature: shade the case, and check its fan and supply",
    "too_dark": "no light comes back from the soil: press the window flat on it, and check the lamp and the fibre",
    "white_panel": "this looks like the white panel: move to the soil, or if it is soil, take a new white",
    "stray_light": "daylight is getting in, or the white was dirty: press the window flat and shade it",
    "detector_step": "the two spectrometers disagree: clean the window, check both fibres, and take a new white",
    "poor_contact": "one spot was much dimmer than the others: cut the face flat and press the window on it",
    "replicates_disagree": "the spots differ too much: avoid stones and roots, or mix soil from the layer",
}
"""By flag, why a scan was rejected and what to do."""


CAUTIONS = {
    WHITE_DRIFTED: "the white had drifted when it was next checked: scan this depth again",
    STANDARD_FAILED: "the probe failed its last check on the standard: treat the numbers as doubtful",
    STANDARD_UNCHECKED: "the day's check on the standard was not made",
    WHITE_UNCHECKED: "the white was not checked after this depth: take the closing white, or scan the depth again",
    RIVAL_SCAN: "another copy of the log has its own scan of this depth: choose which stands",
}
"""By flag, doubts about a scan that was accepted. They hold whichever model reads it."""

MODEL_FLAGS = {
    "out_of_domain": "unlike the calibration: bag this one for the lab",
    "moist": "wetter than the model can serve: dry it and scan again, or bag it for the lab",
    OFFSET_BATCH: "most of these spectra are lighter or darker than the library's: check the white and the quantity",
    "floored": "almost no light came back at some wavelengths: treat the numbers as doubtful",
    "out_of_range": "the spectrum is beyond what the model can take: do not use the numbers",
}
"""By flag, doubts that a model has about its prediction."""

_TO_CHECK = "send some scanned samples to the lab, and calibrate the model with their results"
MODEL_MARKS = {
    UNCHECKED: "not checked against a lab on this probe: trust the trend more than the level. To lift this, "
    + _TO_CHECK,
    OTHER_PROBE: "the model was fitted to another probe's scans, so the level may be out. To lift this, "
    + _TO_CHECK,
}
"""By flag, what holds for every prediction of a model on one probe. If it is of one target, `:NAME` follows."""


def is_mark(flag: str) -> bool:
    return flag.partition(":")[0] in MODEL_MARKS
