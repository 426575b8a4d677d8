import os
import subprocess
import sys
from dataclasses import replace

import pytest

from soilprobe_bridge.drivers import wiring
from soilprobe_edge.cli import dialogue
from soilprobe_edge.cli.profile import describe_result, format_profile
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.errors import CoverageError
from soilprobe_edge.log.records import DepthResult, Status
from soilprobe_edge.model.predictor import Model
from soilprobe_edge.probe_file.reading import find_settings
from soilprobe_edge.store.models import ModelStore
from soilprobe_edge.tables import format_cell
from tests.edge.probes import results, rig_of, sql
from tests.support import invoke, refusal, run

MAIN = "from soilprobe_edge.cli.main import main; main()"


def by_keys(data, core="A", depths="0:30:10"):
    return "scan", "--core", core, "--depths", depths, "--emulate", "--data", data


def emulated(data, core="A"):
    return *by_keys(data, core), "--yes"


@pytest.fixture
def on_hardware(tmp_path, monkeypatch):
    """Run without --emulate. At each request, the next reflectance is put under the window, and `press` is called."""

    def scan(shown, *options, probe_file="", keys="\n" * 20, press=lambda rig: None):
        (tmp_path / "probe.toml").write_text(f"[routine]\nframes = 8\n{probe_file}")
        rig, reflectances = rig_of(**vars(find_settings(None, tmp_path))), iter(shown)
        rig.bench.place([500], [0.3])

        def tell(message):
            original(message)
            if "then press Enter" in message:
                rig.bench.place([500], [next(reflectances)])
                press(rig)

        monkeypatch.setattr(wiring, "Wiring", lambda: replace(rig.wiring, emulated=False))
        monkeypatch.setattr(dialogue, "tell", tell)
        return invoke("scan", "--core", "A", "--depths", "0:10:10", "--data", tmp_path, *options, input=keys)

    original = dialogue.tell
    return scan


def test_the_profile_and_the_results_agree_and_say_what_is_made_up(tmp_path, synthetic_bundle):
    model = ModelStore(tmp_path).install(synthetic_bundle)
    title, _, *profile, mark = run(*emulated(tmp_path)).stdout.splitlines()
    assert mark.startswith("Not checked against a lab on this probe")
    assert title == "Core A (emulated spectrometers, synthetic soil)"
    rows = results(tmp_path)
    assert [(row["top_cm"], row["bottom_cm"]) for row in rows] == [("0", "10"), ("10", "20"), ("20", "30")]
    for line, row in zip(profile, rows, strict=True):
        assert (row["model"], row["emulated"], row["synthetic_soil"]) == (model.sha256, "yes", "yes")
        assert "synthetic_model" in row["flags"].split(";")
        for target in ("carbon_pct", "clay_pct"):
            value, low, high = (float(row[target + end]) for end in ("", "_low", "_high"))
            assert low < value < high
            assert f"{format_cell(value)} {format_cell(low)} to {format_cell(high)}" in " ".join(line.split())


def test_a_name_fixes_the_soil_and_a_repeated_name_hides_nothing(tmp_path, synthetic_bundle):
    ModelStore(tmp_path).install(synthetic_bundle)
    messages = [run(*emulated(tmp_path, core)).stderr for core in "ABA"]
    assert ["Both will be kept" in text for text in messages] == [False, False, True]
    carbon = [row["carbon_pct"] for row in results(tmp_path)]
    assert carbon[:3] == carbon[6:] != carbon[3:6]


@pytest.mark.parametrize(
    ("core", "exported"),
    [("007", "007"), ("=1+1", "'=1+1"), ('../Å, "b"\'; --', '../Å, "b"\'; --')],
)
def test_with_no_model_spectra_are_logged_and_a_name_stays_text(tmp_path, core, exported):
    assert "No model is installed" in run(*emulated(tmp_path, core)).stderr
    assert [(row["core"], row["status"]) for row in results(tmp_path)] == [(exported, "accepted")] * 3


@pytest.mark.parametrize("core", ["", " ", "a\nb", "\udcff"], ids=ascii)
def test_an_unreadable_name_is_refused_before_anything_is_made(tmp_path, core):
    assert "cannot name a core" in refusal(*emulated(tmp_path, core))
    assert list(tmp_path.iterdir()) == []


def test_yes_is_refused_on_hardware_unless_the_dark_and_white_are_automatic(tmp_path, on_hardware):
    assert "add --emulate" in on_hardware([], "--yes", probe_file="[shutter]\npin = 27").stderr
    automatic = "[shutter]\npin = 27\n[internal_white]\npin = 22\n[standard]\nreflectance = 0.5"
    assert on_hardware([], "--yes", probe_file=automatic).exit_code == 0
    assert results(tmp_path, "status", "flags", "emulated") == [("accepted", "standard_unchecked", "no")]


def test_each_step_waits_for_a_key_and_a_stopped_core_is_resumed_by_its_name(tmp_path):
    outcome = invoke(*by_keys(tmp_path), input="\n" * (2 + 3 + 1))
    assert outcome.exit_code == 1
    assert "10-20 cm, spot 2 of 3" in outcome.stderr
    assert "1 of 3 depths are logged" in outcome.stderr
    resume = ("scan", "--emulate", "--yes", "--data", tmp_path, "--core")
    assert "Going on with core A: 2 of its depths" in run(*resume, "A").stderr
    before = results(tmp_path, "scan_id")
    run(*resume, "A", "--redo", "10")
    assert [old == new for old, new in zip(before, results(tmp_path, "scan_id"), strict=True)] == [
        True,
        False,
        True,
    ]
    assert "no such core B to go on with: begin it" in refusal(*resume, "B")
    assert "did you mean A?" in refusal(*resume, "a")
    assert "Core A is finished" in run(*resume, "A ").stderr


@pytest.mark.parametrize(
    ("slip", "difference"),
    [
        ("--depths 0:20:10", "with other depths (0-30 cm in 3 depths)"),
        ("--depths 0:30:10 --field east", "with no field"),
    ],
)
def test_a_slip_in_the_depths_or_the_field_does_not_bury_an_unfinished_core(tmp_path, slip, difference):
    run(*by_keys(tmp_path), input="\n\ns\nq\n")
    again = "scan", "--core", "A", "--emulate", "--yes", "--data", tmp_path, *slip.split()
    assert f"core A was begun {difference}" in refusal(*again)
    assert sql(tmp_path, "SELECT count(*) FROM cores") == [(1,)]
    assert "Both will be kept" in run(*again, "--new").stderr


def test_depths_can_be_corrected_until_one_is_scanned(tmp_path):
    run(*by_keys(tmp_path, depths="0:90:10"), input="q\n")
    assert "Beginning core A: 0-30 cm in 3 depths" in run(*emulated(tmp_path)).stderr


def test_quitting_checks_the_white_and_needs_no_more_keys(tmp_path):
    for core, last_keys, checks in (("A", "q\n", 0), ("B", "q\n\n", 1)):
        assert "once more" in run(*by_keys(tmp_path, core), input="\n" * (2 + 3) + last_keys).stderr
        assert sql(tmp_path, "SELECT count(*) FROM white_checks") == [(checks,)]


def test_a_flag_is_explained_while_the_soil_is_at_hand(tmp_path, synthetic_bundle, on_hardware):
    ModelStore(tmp_path).install(synthetic_bundle)
    outcome = on_hardware([1, 0, 0.3, 0.3, 0.3, 1])
    said = outcome.stderr
    assert said.index("0-10 cm saved") < said.index("bag this one for the lab") < said.index("once more")
    assert "out_of_domain: Unlike the calibration" in outcome.stdout


def test_a_weak_target_shows_its_range_and_no_value(synthetic_bundle):
    estimates = {"carbon_pct": Estimate(1.5, 1.0, 2.0), "clay_pct": Estimate(33.3, 10.0, 50.0)}
    result = DepthResult(
        Depth(0, 10),
        estimates,
        {},
        ("weak_model:clay_pct",),
        scan_id="id",
        status=Status.ACCEPTED,
        horizon=None,
        position=None,
        probe="pi",
        time="",
        time_source="gps",
    )
    for shown in (describe_result(result), format_profile([result], Model.open(synthetic_bundle))):
        assert [text in shown for text in ("1.50", "10.0 to 50.0", "33.3")] == [True, True, False]


def test_with_no_spectrometer_it_suggests_emulating(tmp_path, monkeypatch):
    rig = rig_of()
    rig.nir.cable.unplug()
    monkeypatch.setattr(wiring, "Wiring", lambda: rig.wiring)
    assert "add --emulate" in refusal("scan", "--core", "A", "--depths", "0-5", "--data", tmp_path)


def test_typed_commands_and_mistakes(tmp_path):
    typed = [
        "s",
        "",
        "",
        "n wet",
        "",
        "",
        "",
        "redo Ap",
        "",
        "",
        "",
        "r 99",
        "what",
        "note@core gate",
        "check",
        "s",
        "s",
    ]
    outcome = run(*by_keys(tmp_path, depths="Ap=0-23,Bt=23-61"), input="\n".join([*typed, ""]))
    for said in (
        "cannot be skipped",
        "Noted on Ap 0-23 cm",
        "'99' is not one depth",
        "redo [DEPTH]",
        "has no standard",
    ):
        assert said in outcome.stderr
    assert outcome.stderr.count("Ap 0-23 cm saved") == 2
    assert results(tmp_path, "horizon", "status", "notes", "core_notes") == [
        ("Ap", "accepted", "wet", "gate"),
        ("Bt", "skipped", "", "gate"),
    ]


def test_keys_pressed_early_at_a_terminal_are_dropped_and_ctrl_d_quits(tmp_path):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"\n" * 20)
    command = [sys.executable, "-c", MAIN, *by_keys(tmp_path)]
    with subprocess.Popen(command, stdin=terminal, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "white panel" in line)
        os.write(keyboard, b"\x04")
        assert "Block all light" not in process.stderr.read()
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == 0


def test_the_button_alone_scans_a_core(tmp_path, on_hardware):
    def press(rig):
        rig.pins.pin(23).drive_low()
        rig.pins.pin(23).drive_high()

    outcome = on_hardware(
        [1, 0, 0.3, 0.3, 0.3, 1], probe_file="[button]\npin = 23\nhold_s = 10", keys="", press=press
    )
    assert outcome.exit_code == 0, outcome.output
    assert results(tmp_path, "status") == [("accepted",)]


def test_bad_references_and_a_bad_scan_are_taken_again(tmp_path, on_hardware):
    outcome = on_hardware([1, 1, *[1, 0], *[0.3, 2, 0.3, 0.3], 1])
    assert outcome.exit_code == 0, outcome.output
    assert "hardly brighter than the dark" in outcome.stderr
    assert "keep sunlight off the window" in outcome.stderr
    assert results(tmp_path, "status", "emulated") == [("accepted", "no")]


def test_a_wait_is_shown_and_drift_says_how_to_scan_again(on_hardware):
    said = on_hardware([1, 0.3, 0.3, 0.3, 0.95], probe_file="[lamp]\npin = 17\nwarm_up_s = 50").stderr
    assert (said.count("Warming the lamp"), said.count("Taking the dark")) == (3, 1)
    assert "drifted by -5.0%" in said
    assert "add --redo 0" in said


def test_a_depth_left_rejected_shows_no_number_and_fails_the_command(tmp_path, on_hardware, synthetic_bundle):
    ModelStore(tmp_path).install(synthetic_bundle)
    outcome = on_hardware([1, 0, 0, 0], keys="\n\n\nskip\n")
    assert outcome.exit_code == 1
    assert outcome.stdout.splitlines()[-1] == "0-10 cm  rejected: too_dark"
    assert results(tmp_path, "carbon_pct", "flags") == [("", "too_dark")]


@pytest.mark.parametrize("fault", ["damaged", "too narrow"])
def test_an_unusable_model_fails_the_command_but_loses_no_spectrum(
    tmp_path, synthetic_bundle, monkeypatch, fault
):
    def refuse(model, wavelengths):
        raise CoverageError("too narrow")

    ModelStore(tmp_path).install(synthetic_bundle)
    if fault == "damaged":
        next(tmp_path.rglob("*.soilmodel")).write_bytes(b"")
    else:
        monkeypatch.setattr(Model, "require_coverage", refuse)
    outcome = invoke(*emulated(tmp_path))
    assert outcome.exit_code == 1
    assert ("install it again" if fault == "damaged" else fault) in outcome.stderr.splitlines()[-1]
    assert [(row["status"], row["model"]) for row in results(tmp_path)] == [("accepted", "")] * 3


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        ("--help", "rescore"),
        ("scan --core A --depths 0:100", "cannot read the depths"),
        ("doctor --probe nowhere.toml", "does not exist"),
        ("doctor --dump /", "is a folder"),
        ("rescore nowhere.soilmodel", "does not exist"),
    ],
)
def test_help_and_mistakes_load_nothing_heavy(words, answer):
    blocked = "import sys; sys.modules.update(numpy=None, serial=None, usb=None, sqlite3=None, flask=None); "
    ran = subprocess.run(
        [sys.executable, "-c", blocked + MAIN, *words.split()], capture_output=True, text=True
    )
    assert answer in ran.stdout + ran.stderr
