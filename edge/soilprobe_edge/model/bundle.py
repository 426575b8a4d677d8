"""The `.soilmodel` file: a zip of a manifest and the members whose hashes it lists."""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

from soilprobe_edge.errors import BundleError
from soilprobe_edge.model.manifest import Manifest

FORMAT_VERSION = 2
MAX_BYTES = 256 * 2**20
"""Packed or unpacked. More would not fit the memory of a small Pi."""

MANIFEST = "manifest.json"
SPEC = "spec.json"
GRAPH = "model.onnx"
KNOWN_ANSWERS = "known_answers.json"
# A bundle need not have these.
OWN_SCANS = "own_scans.json"
TRAINED_ON = "trained_on.npy"
BASE = "base.soilmodel"

_REMEDY = "copy it again from where it was trained, or train it again"
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, KeyError, TypeError,
    AttributeError,
)  # fmt: skip


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    members: dict[str, bytes]

    def pack(self) -> bytes:
        header = {
            "format_version": FORMAT_VERSION,
            "model": asdict(self.manifest),
            "sha256": {name: sha256(content) for name, content in self.members.items()},
        }
        members = {MANIFEST: json.dumps(header, indent=1, allow_nan=False).encode(), **self.members}
        _require_size(sum(map(len, members.values())), "the model")
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, content in members.items():
                method = zipfile.ZIP_STORED if name == BASE else zipfile.ZIP_DEFLATED
                archive.writestr(zipfile.ZipInfo(name), content, method, compresslevel=1)
        return packed.getvalue()

    @classmethod
    def unpack(cls, packed: bytes, name: str) -> "Bundle":
        """Verify and unpack; `name` is for messages."""
        try:
            with zipfile.ZipFile(io.BytesIO(packed)) as archive:
                return cls._from_archive(archive, name)
        except _SIGNS_OF_DAMAGE as error:
            raise BundleError(
                f"{name} is damaged or is not a soilprobe model ({error}): {_REMEDY}"
            ) from error

    @classmethod
    def _from_archive(cls, archive: zipfile.ZipFile, name: str) -> "Bundle":
        _require_size(archive.getinfo(MANIFEST).file_size, name)
        header = json.loads(_read_member(archive, MANIFEST))
        # Nothing else is judged first, since a later format may differ in anything else.
        if header["format_version"] > FORMAT_VERSION:
            raise BundleError(
                f"{name} has bundle format {header['format_version']}, and this soilprobe reads up to "
                f"format {FORMAT_VERSION}: upgrade soilprobe here"
            )
        _require_size(sum(member.file_size for member in archive.infolist()), name)
        hashes = header["sha256"]
        if sorted(archive.namelist()) != sorted({MANIFEST, SPEC, GRAPH, KNOWN_ANSWERS, *hashes}):
            raise ValueError("its members are not those that its manifest lists")
        members = {
            member: _read_member(archive, member) for member in archive.namelist() if member != MANIFEST
        }
        for member, content in members.items():
            if sha256(content) != hashes[member]:
                raise ValueError(f"{member} does not match its hash")
        return cls(Manifest.from_json(header["model"], header["format_version"]), members)


def read_packed(path: Path) -> bytes:
    if not path.is_file():
        raise BundleError(f"there is no model at {path}: check the path, or make one with `soilprobe train`")
    _require_size(path.stat().st_size, str(path))
    return path.read_bytes()


def read_one(packed: bytes, name: str) -> bytes | None:
    """From a bundle that has been verified."""
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        return _read_member(archive, name) if name in archive.namelist() else None


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    # Asking for the declared size keeps a member that understates it from filling memory.
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size + 1)


def _require_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise BundleError(
            f"{name} takes {size / 2**20:.0f} MB, and the limit is {MAX_BYTES // 2**20} MB: "
            "train a model with fewer targets or a smaller method"
        )
