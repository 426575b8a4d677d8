"""The probe's installed models: a file for each, and a stack of installs whose top is the active one."""

import hashlib
import os
import sys
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from soilprobe_bridge.detectors import STANDARD_DETECTORS
from soilprobe_bridge.spectrometer import join_wavelengths
from soilprobe_edge.arrays import Floats
from soilprobe_edge.database import DamagedError, Database, DatabaseFormat, StorageError, snapshot
from soilprobe_edge.errors import BundleError, InputError
from soilprobe_edge.files import replacing_in_turn
from soilprobe_edge.log.reader import has_log, read_log
from soilprobe_edge.model.bundle import Bundle, read_packed, sha256
from soilprobe_edge.model.manifest import Manifest
from soilprobe_edge.spectra.resampling import Resampler
from soilprobe_edge.store.trial import try_in_child
from soilprobe_edge.tables import format_cell

if TYPE_CHECKING:
    from soilprobe_edge.model.predictor import Model

_FORMAT = DatabaseFormat(
    name="model store",
    application_id=int.from_bytes(b"SPms"),
    migrations=(
        "CREATE TABLE installs (position INTEGER PRIMARY KEY, sha256 TEXT NOT NULL, name TEXT NOT NULL)",
    ),
    if_damaged="install or push a model again",
)
_NEWEST_FIRST = "SELECT sha256, name FROM installs ORDER BY position DESC"


@dataclass(frozen=True)
class Install:
    sha256: str
    name: str


class ModelStore:
    """The models that are installed in a data folder. No model becomes active before it has passed its self-test."""

    def __init__(self, data: Path) -> None:
        self._data = data
        self._index = data / "models" / "installs.sqlite"
        self._last_loaded: Model | None = None

    def installs(self) -> list[Install]:
        """The active model, then each that a rollback would reach."""
        if not self._index.exists():
            return []
        with snapshot(self._index, _FORMAT) as connection:
            return [Install(*row) for row in connection.execute(_NEWEST_FIRST)]

    def active(self) -> "Model | None":
        """The model that new cores are predicted with, or None if none is installed."""
        installs = self.installs()
        return self.load(installs[0]) if installs else None

    def stored(self, sha256: str) -> "Model":
        """Any model that was ever installed here, active or not."""
        return self.load(Install(sha256, f"model {sha256[:12]}"))

    def install(self, bundle: str | os.PathLike[str]) -> "Model":
        """Verify a bundle, store it, and only then make it the active model."""
        packed = read_packed(Path(bundle))
        self.install_packed(packed, Path(bundle).name)
        return _load(packed)

    def install_packed(self, packed: bytes, file_name: str) -> Install:
        manifest = Bundle.unpack(packed, file_name).manifest
        # Refuses bands that the spectrometers do not span.
        Resampler(self._probe_wavelengths(), manifest.grid)
        _require_for_probe(manifest, file_name)
        try_in_child(packed)
        install = Install(sha256(packed), format_cell(Path(file_name).stem))
        with closing(Database(self._index, _FORMAT, renew=True)) as database:
            self._keep(packed, install)
            with database.transaction(write=True) as connection:
                active = connection.execute(_NEWEST_FIRST).fetchone()
                if active is None or active["sha256"] != install.sha256:
                    connection.execute(
                        "INSERT INTO installs (sha256, name) VALUES (?, ?)", (install.sha256, install.name)
                    )
        return install

    def rollback(self) -> Install:
        """Go back to the model before the active one. No file is deleted."""
        nothing_earlier = InputError("there is no earlier model to go back to: install the one you want")
        if not self._index.exists():
            raise nothing_earlier
        with (
            closing(Database(self._index, _FORMAT)) as database,
            database.transaction(write=True) as connection,
        ):
            connection.execute("DELETE FROM installs WHERE position = (SELECT max(position) FROM installs)")
            row = connection.execute(_NEWEST_FIRST).fetchone()
            if row is None:
                raise nothing_earlier
            earlier = Install(*row)
            self.load(earlier)
        return earlier

    def losses(self) -> list[str]:
        """A sentence on the targets that the model before had and the active one lacks, if there are any."""
        try:
            now, before = (
                [one.name for one in self.manifest(install).targets] for install in self.installs()[:2]
            )
        except (BundleError, ValueError):  # There is no model before, or none that can be read.
            return []
        if lacking := ", ".join(format_cell(name) for name in before if name not in now):
            return [
                f"this model lacks {lacking}, which the one before had: new scans get none, and old ones keep theirs"
            ]
        return []

    def manifest(self, install: Install) -> Manifest:
        """Checks the stored file without running it."""
        return Bundle.unpack(read_packed(self._verified(install)), install.name).manifest

    def load(self, install: Install) -> "Model":
        path = self._verified(install)
        # Loading it again for each core, or beside the last, would hold two in memory.
        if self._last_loaded is None or self._last_loaded.sha256 != install.sha256:
            self._last_loaded = None
            self._last_loaded = _tested(read_packed(path), install.name)
        return self._last_loaded

    def _verified(self, install: Install) -> Path:
        if (path := self._path(install)).is_file():
            with path.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() == install.sha256:
                    return path
        raise BundleError(f"the stored copy of {install.name} is missing or changed: install it again")

    def _keep(self, packed: bytes, install: Install) -> None:
        try:
            with replacing_in_turn(self._path(install)) as draft:
                draft.write_bytes(packed)
        except (OSError, InputError) as error:
            raise StorageError(
                f"cannot store the model in {self._index.parent} ({getattr(error, 'strerror', 'read-only')}): "
                "check the SD card's free space and permissions"
            ) from error

    def _path(self, install: Install) -> Path:
        return self._index.with_name(f"{install.sha256}.soilmodel")

    def _probe_wavelengths(self) -> Floats:
        """Those of the real units last used here; failing that, the standard probe's."""
        calibrations = []
        if has_log(self._data):
            with suppress(DamagedError), read_log(self._data) as log:
                calibrations = log.last_real_spectrometers()
        calibrations = calibrations or [detector.calibration for detector in STANDARD_DETECTORS]
        return join_wavelengths(calibration.wavelengths() for calibration in calibrations)[0]


def open_tested(path: Path) -> "Model":
    model = _tested(read_packed(path), str(path))
    _require_for_probe(model.manifest, str(path))
    return model


def _require_for_probe(manifest: Manifest, name: str) -> None:
    if not manifest.is_for_probe:
        raise BundleError(
            f"{name} was not fitted for the probe's noise, so it would err by more than its intervals say: "
            "train it again for the probe, which is the default instrument"
        )


def _tested(packed: bytes, name: str) -> "Model":
    if "onnxruntime" not in sys.modules:
        # A runtime that was upgraded since the install may kill whatever imports it, and scanning must go on.
        Bundle.unpack(packed, name)
        try_in_child(packed)
    model = _load(packed, name)
    model.self_test()
    return model


def _load(packed: bytes, name: str = "the model") -> "Model":
    # Imported late, so that a probe with no model scans without loading the runtime.
    from soilprobe_edge.model.predictor import Model

    return Model(packed, name)
