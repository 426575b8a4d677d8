import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from soilprobe_edge.errors import BundleError, InputError
from soilprobe_edge.model import bundle
from soilprobe_edge.model.predictor import Model
from soilprobe_edge.synthetic import synthetic_core

SAMPLES = Path(__file__).parent / "samples"
SOIL = synthetic_core(7, [5, 45])


def rezipped(path, **changes):
    packed = io.BytesIO()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        members = {name: source.read(name) for name in source.namelist()}
        for name, content in (members | changes).items():
            if content is not None:
                archive.writestr(name, content)
    return packed.getvalue()


def test_a_flipped_bit_is_refused_or_changes_nothing(synthetic_bundle):
    packed = synthetic_bundle.read_bytes()
    intact = bundle.Bundle.unpack(packed, "m")
    random, refused = np.random.default_rng(0), 0
    # The zip's headers are at its two ends.
    for position in [*range(60), *range(-260, 0), *random.integers(len(packed), size=100)]:
        damaged = bytearray(packed)
        damaged[position] ^= 1 << random.integers(8)
        try:
            assert bundle.Bundle.unpack(bytes(damaged), "m") == intact
        except BundleError:
            refused += 1
    assert refused > 200


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model.onnx": b"other"}, "model.onnx does not match its hash"),
        ({"model.onnx": None}, "members are not those"),
        ({"extra.py": b""}, "members are not those"),
        ({"manifest.json": b"[]"}, "damaged"),
        ({"manifest.json": b'{"format_version": 99}'}, "format 99, and this soilprobe reads up to format 2"),
        ({"manifest.json": b'{"format_version": 3, "model": []}', "model.onnx": None}, "has bundle format 3"),
    ],
)
def test_an_altered_bundle_is_refused(synthetic_bundle, changes, message):
    with pytest.raises(BundleError, match=message):
        Model(rezipped(synthetic_bundle, **changes))


def test_a_bundle_that_unpacks_past_the_limit_is_refused(synthetic_bundle, monkeypatch):
    monkeypatch.setattr(bundle, "MAX_BYTES", 2**20)
    with pytest.raises(BundleError, match=r"takes \d MB, and the limit is 1 MB"):
        Model(rezipped(synthetic_bundle, padding=bytes(3 * 2**20)))


@pytest.mark.parametrize("answer", ["features_sha256", "values", "high"])
def test_the_self_test_notices_a_wrong_answer(synthetic_bundle, answer):
    contents = bundle.Bundle.unpack(synthetic_bundle.read_bytes(), "m")
    known = json.loads(contents.members[bundle.KNOWN_ANSWERS])
    known[answer] = "0" if answer == "features_sha256" else (np.array(known[answer]) + 1e-4).tolist()
    members = contents.members | {bundle.KNOWN_ANSWERS: json.dumps(known).encode()}
    with pytest.raises(BundleError, match=f"{answer} differ"):
        Model(replace(contents, members=members).pack()).self_test()


def test_spectra_outside_the_format_are_flagged(synthetic_bundle):
    spectra = np.tile(SOIL.reflectance[0], (3, 1))
    spectra[1, 300:305], spectra[2] = -0.2, 1e12
    predictions = Model.open(synthetic_bundle).predict(SOIL.wavelengths, spectra)
    assert predictions.flags == (
        ("synthetic_model",),
        ("floored", "out_of_domain", "synthetic_model"),
        ("out_of_range", "out_of_domain", "beyond_range:clay_pct", "synthetic_model"),
    )
    assert ((predictions.low >= 0) & (predictions.high <= 100)).all()


def test_nan_gives_no_number(synthetic_bundle):
    with pytest.raises(InputError, match="NaN"):
        Model.open(synthetic_bundle).predict(SOIL.wavelengths, np.full(len(SOIL.wavelengths), np.nan))


def with_manifest(path, change):
    with zipfile.ZipFile(path) as archive:
        header = json.loads(archive.read(bundle.MANIFEST))
    change(header["model"])
    return Model(rezipped(path, **{bundle.MANIFEST: json.dumps(header)})).manifest


def test_keys_that_a_later_release_adds_are_passed_over(synthetic_bundle):
    def add_keys(model):
        for record in (model, model["grid"], model["targets"][0], model["targets"][0]["validation"]):
            record["later"] = 1

    assert with_manifest(synthetic_bundle, add_keys) == Model.open(synthetic_bundle).manifest


def test_the_probe_decides_by_fields_and_not_by_phrases(synthetic_bundle):
    def reword(model):
        model["instrument"] = "library"
        model["targets"][0]["validation"]["r2"] = 0
        model["targets"][1]["is_weak"] = True

    manifest = with_manifest(synthetic_bundle, reword)
    assert manifest.is_for_probe
    assert [target.is_weak for target in manifest.targets] == [False, True]


@pytest.mark.parametrize(
    ("instrument", "moist_r2", "expected"),
    [
        ("probe", 0.9, (True, False)),
        ("the probe of a.toml", 0.4, (True, True)),
        ("that of probe.csv", 0.9, (False, False)),
    ],
)
def test_format_1_gets_those_fields_from_its_phrases(instrument, moist_r2, expected):
    def reword(model):
        model["instrument"], target = instrument, model["targets"][0]
        target["cases"]["moist"] = target["validation"] | {"r2": moist_r2}

    manifest = with_manifest(SAMPLES / "bundle-format-1.soilmodel", reword)
    assert (manifest.is_for_probe, manifest.targets[0].is_weak) == expected


@pytest.mark.parametrize("version", range(1, bundle.FORMAT_VERSION + 1))
def test_a_sample_of_every_format_gives_its_known_answers(version):
    path = SAMPLES / f"bundle-format-{version}.soilmodel"
    with zipfile.ZipFile(path) as archive:
        assert json.loads(archive.read(bundle.MANIFEST))["format_version"] == version
    Model.open(path).self_test()
