import io
import json
import random
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from benchmarks.crashes import SAMPLE, variant
from soilprobe_edge import link
from soilprobe_edge.model.bundle import MAX_BYTES, Bundle, sha256
from soilprobe_edge.store.models import ModelStore
from soilprobe_export.remote import ssh
from soilprobe_export.remote.pushing import push
from soilprobe_export.remote.ssh import Remote, RemoteError
from tests.support import invoke, refusal, run


@pytest.fixture
def data(probes):
    ModelStore(data := probes.add("pi")).install(SAMPLE)
    return data


@pytest.fixture
def new(tmp_path):
    """Large enough to take many packets."""
    bundle, path = Bundle.unpack(SAMPLE.read_bytes(), "the sample"), tmp_path / "new.soilmodel"
    padded = replace(bundle.manifest, provenance={"padding": random.Random(0).randbytes(300_000).hex()})
    path.write_bytes(replace(bundle, manifest=padded).pack())
    return path


def predicts_with(data):
    model = ModelStore(data).active()
    assert model.predict(range(380, 2300, 2), [0.3] * 960).values.shape == (1, 1)
    return model.packed


def assert_unchanged(data):
    assert predicts_with(data) == SAMPLE.read_bytes()
    assert len(list(data.glob("models/*.soilmodel"))) == 1


def test_push_and_roll_back(probes, data, new):
    said = run("push", new, "pi", probes.option).stdout
    assert said == f"pi: new ({sha256(new.read_bytes())[:12]}) is active\n"
    assert predicts_with(data) == new.read_bytes()
    assert SAMPLE.stem in run("push", "--rollback", "pi", probes.option).stdout
    assert "pi: there is no earlier model" in refusal("push", "--rollback", "pi", probes.option)
    assert predicts_with(data) == SAMPLE.read_bytes()


def test_a_link_that_drops_at_any_point_leaves_the_old_model(probes, data, new):
    size = new.stat().st_size
    for after in (100, size // 4, size // 2, size):
        said = refusal("push", new, probes.dropping(data, "up", after), probes.option)
        assert "no answer" in said or "the link dropped" in said
        assert_unchanged(data)


def test_a_bit_flipped_on_the_way_is_noticed_by_the_probe(probes, data, new, tmp_path):
    flipper = tmp_path / "flips a bit"
    flipper.write_text(f"""#!{sys.executable}
import subprocess, sys
print("Welcome to the probe", end="", flush=True)
request = bytearray(sys.stdin.buffer.read())
request[-40] ^= 1
subprocess.run(["soilprobe", "answer"], input=request)
""")
    flipper.chmod(0o755)
    assert "damaged on the way" in refusal("push", new, "pi", "--command", flipper, probes.option)
    assert_unchanged(data)


def test_a_bit_flipped_in_the_file_is_noticed_at_both_ends(probes, data, new):
    packed = bytearray(new.read_bytes())
    packed[len(packed) // 2] ^= 1
    new.write_bytes(packed)
    assert f"{new} is damaged" in refusal("push", new, "pi", probes.option)
    with pytest.raises(RemoteError, match="is damaged"):
        push(new, Remote("pi", probes.folder / "ssh_config"))
    assert_unchanged(data)


def test_a_newer_bundle_is_refused_by_the_probe_with_both_versions(probes, data, new):
    with zipfile.ZipFile(io.BytesIO(SAMPLE.read_bytes())) as old, zipfile.ZipFile(new, "w") as newer:
        newer.writestr(
            "manifest.json", json.dumps(json.loads(old.read("manifest.json")) | {"format_version": 3})
        )
    with pytest.raises(RemoteError, match=r"bundle format 3, .* up to format 2"):
        push(new, Remote("pi", probes.folder / "ssh_config"))
    assert_unchanged(data)


def test_a_newer_host_is_refused_with_both_versions(probes, data, new, monkeypatch):
    monkeypatch.setitem(ssh.VERSIONS, "install", 3)
    assert "link version 3, and the probe up to 2" in refusal("push", new, "pi", probes.option)


def test_an_unknown_host_key_stops_that_probe_and_no_other(probes, data, new, tmp_path):
    probes.add("stranger", f"UserKnownHostsFile {tmp_path}/no_hosts", data=data)
    other = probes.add("other")
    result = invoke("push", new, "stranger", "other", probes.option)
    assert result.exit_code == 1
    first, second = result.stdout.splitlines()
    assert first.startswith("stranger: FAILED: its host key is unknown")
    assert second.startswith("other: new")
    assert not (tmp_path / "no_hosts").exists()
    assert_unchanged(data)
    assert predicts_with(other) == new.read_bytes()


def test_two_pushes_at_once_both_install_whole(probes, tmp_path):
    data, bundles = probes.add("pi"), [variant(tmp_path, name) for name in "ab"]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda bundle: push(bundle, Remote("pi", tmp_path / "ssh_config")), bundles))
    first = predicts_with(data)
    ModelStore(data).rollback()
    assert {first, predicts_with(data)} == {bundle.read_bytes() for bundle in bundles}


def test_names_stay_text(probes, new, tmp_path):
    probes.add("pi")
    name = "Joe's $HOME; `field` (1)"
    (tmp_path / name).mkdir()
    run(
        "push",
        new.rename(tmp_path / f"{name}.soilmodel"),
        "pi",
        "--remote-data",
        tmp_path / name,
        probes.option,
    )
    assert [install.name for install in ModelStore(tmp_path / name).installs()] == [name]


def test_a_mistyped_folder_is_not_made_and_said_to_be_active(probes, new, tmp_path):
    probes.add("pi")
    assert "it has no folder" in refusal("push", new, "pi", "--remote-data", tmp_path / "typo", probes.option)
    assert not (tmp_path / "typo").exists()


def test_a_folder_that_cannot_be_made_is_not_taken_for_a_dropped_link(probes, new):
    probes.add("pi", data=new / "data")
    assert f"pi: it cannot use {new}" in refusal("push", new, "pi", probes.option)


def test_the_link_has_room_for_the_largest_bundle():
    assert link._MOST_BINARY_BYTES >= MAX_BYTES


def test_mistakes_are_named(probes, new):
    probes.add("pi")
    assert "run pi/setup.sh there" in refusal("push", new, "pi", "--command", "not-installed", probes.option)
    assert "not a host" in refusal("push", probes.option, "--", new, "-V")
    assert "not a host" in refusal("push", new, "my pi", probes.option)
    assert "one model, then the hosts" in refusal("push", "pi", new)
    assert "at least one host" in refusal("push", new)
    assert "only hosts" in refusal("push", "--rollback", new, "pi", probes.option)
