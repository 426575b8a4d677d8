import re
from dataclasses import replace

import numpy as np
import pytest

from soilprobe_bridge.detectors import STANDARD_DETECTORS
from soilprobe_bridge.hardware import Lamp
from soilprobe_edge.errors import InputError
from soilprobe_edge.probe_file.curves import Curve, read_curve
from soilprobe_edge.probe_file.reading import find_settings, probe_wavelengths, read_probe_file
from soilprobe_edge.probe_file.settings import ProbeSettings, probe_file_text
from tests.support import run


@pytest.fixture
def saved(tmp_path):
    def save(text, name="probe.toml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


def test_the_written_file_says_nothing_until_edited_and_its_comments_show_the_defaults(saved):
    text = probe_file_text({})
    assert read_probe_file(saved(text)) == ProbeSettings()
    with_defaults = re.sub(r"(?<!Not set by default\.\n)^#(?=\w+ = )", "", text, flags=re.MULTILINE)
    assert "\nframes = 60\n" in with_defaults
    assert read_probe_file(saved(with_defaults)) == ProbeSettings()


def test_the_data_folders_file_is_used_unless_another_is_given(saved, tmp_path):
    assert find_settings(None, tmp_path) == ProbeSettings()
    saved("\ufeff[lamp]\r\npin = 'spectrometer'\r\nwarm_up_s = 30\r\n")
    assert find_settings(None, tmp_path) == replace(ProbeSettings(), lamp=Lamp("spectrometer", warm_up_s=30))
    assert find_settings(saved("", "other.toml"), tmp_path) == ProbeSettings()
    with pytest.raises(InputError, match="there is no probe file"):
        find_settings(tmp_path / "absent.toml", tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[lamps]", "'lamps' is no section: did you mean `lamp`"),
        ("[lamp]\nwarmup_s = 3", r"'warmup_s' is no setting of \[lamp\]: did you mean `warm_up_s`"),
        ("lamp = 17", r"write \[lamp\]"),
        ("[lamp]\npin = 40", 'pin cannot be 40: give a whole number from 0 to 27, or "spectrometer"'),
        ("[lamp]\npin = true", "pin cannot be true"),
        ("[lamp]\nwarm_up_s = nan", "cannot be NaN"),
        ("[lamp]\nwarm_up_s = 1,5", r"not valid TOML: .*line 2"),
        ("[nir]\nserial = 12345", "give text in quotes"),
        ("[visible]\nbaud = 115200", "give 2400 or 4800"),
        ("[nir]\ndead_pixels = [3, 256]", "give 0 to 255"),
        ("[nir]\nwavelength_coefficients = [1000, 4]", "give its `serial` too"),
        ("[nir]\nframe_bytes = 576\nfirst_pixel_word = 33", "no room for the pixels"),
        ("[led]\npin = 4\n[buzzer]\npin = 4", r"\[buzzer\] and \[led\] both use pin 4"),
        ("[panel]\nreflectance = 99", "set `percent = true`"),
        ("[panel]\nreflectance = 0.99\npercent = true", "set `percent = false`"),
        ("[standard]\nreflectance = 'absent.csv'", "no table of reflectance at .*absent.csv"),
        ("# Größe".encode("cp1252"), "save it as UTF-8"),
    ],
)
def test_a_mistake_is_refused_by_name(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_probe_file(saved(text))


def test_a_described_probe_gives_its_wavelengths(saved, tmp_path):
    run("doctor", "--emulate", "--describe", tmp_path / "unit.toml", "--data", tmp_path)
    every = np.concatenate([detector.wavelengths for detector in STANDARD_DETECTORS])
    assert probe_wavelengths(tmp_path / "unit.toml").tolist() == every.tolist()
    text = (tmp_path / "unit.toml").read_text().replace("#dead_pixels = []", "dead_pixels = [255]")
    assert probe_wavelengths(saved(text)).tolist() == np.delete(every, [255 - 26, -1]).tolist()
    with pytest.raises(InputError, match="doctor --describe"):
        probe_wavelengths(saved(""))


@pytest.mark.parametrize(
    "text",
    [
        "nm,R\n400,0.98\n2200,0.5\n",
        "\ufeff400;0,98\r\n\r\n2200;0,5;;\r\n",
        "Date:\t2008-12-24 12:00\nUnits: 1\n\nwavelength R\n2200\t.5\n400\t9.8e-1\nEnd of report\n",
        '"400","0,98"\n"2200","0,5"',
        "  400   0,98\n 2200   0,5\n",
        "400, 0.98\n2200, 0.5\n",
        "Réflectance\n400.0 0.98\n2200.0 0.5".encode("cp1252"),
    ],
)
def test_a_certificate_is_read_however_it_was_saved(saved, text):
    saved(text, "panel.txt")
    settings = read_probe_file(saved("[panel]\nreflectance = 'panel.txt'"))
    assert settings.panel.reflectance == Curve((400, 2200), (0.98, 0.5))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("400,0.9\n1000,O.9\n2200,0.9", "line 2 .* is '1000,O.9'"),
        ("400,0.9\n2200,0.9\n400,0.8", "line 3 .* 400 nm again"),
        ("0.4,0.9\n2.2,0.9", "line 1 .* nm and then reflectance"),
        ("400,0.9\n1100,0.9", "covers 400-1100 nm"),
        ("400,0.9\n2200,0", "a reflectance of 0"),
        ("400,98\n2200,95", "percent = true"),
        ("400,0,98\n2200,0,95", "line 1 .* two plain numbers"),
        ("nm,R\n", "no lines of two numbers"),
    ],
)
def test_a_doubtful_certificate_is_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_curve(saved(text, "panel.csv"), percent=False)
