"""The log's tables. Released formats must open for ever: add a version, never edit one."""

from soilprobe_edge.database import Format

LOG_NAME = "log.sqlite"
SHEETS = "cores"
"""The folder beside it that holds a CSV for each core."""

# Rows are only ever added, and refer to each other by ids that are unique across probes. So the rows after
# a given entry can be copied into any other log as they are.
LOG_FORMAT = Format(
    name="log",
    application_id=int.from_bytes(b"SPlg"),
    version=1,
    if_damaged="run `soilprobe recover` where it is, which sets it aside and copies what can be read",
    schema="""
CREATE TABLE identity (log TEXT NOT NULL);
INSERT INTO identity VALUES (lower(hex(randomblob(16))));

CREATE TABLE bookmarks (
    source TEXT NOT NULL,
    log TEXT NOT NULL,
    entry TEXT NOT NULL REFERENCES entries (id),
    PRIMARY KEY (source, log)
) WITHOUT ROWID;

CREATE TABLE entries (
    counter INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    log TEXT NOT NULL,
    probe TEXT NOT NULL,
    software TEXT NOT NULL,
    time TEXT NOT NULL,
    time_source TEXT NOT NULL,
    boot TEXT,
    monotonic_s REAL NOT NULL,
    details TEXT NOT NULL DEFAULT '{}'
);

CREATE TABLE spectrometers (id TEXT PRIMARY KEY, calibration TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE curves (id TEXT PRIMARY KEY, curve TEXT NOT NULL);

CREATE TABLE models (
    sha256 TEXT PRIMARY KEY,
    targets TEXT NOT NULL,
    synthetic INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE cores (
    id TEXT PRIMARY KEY REFERENCES entries (id),
    name TEXT NOT NULL,
    field TEXT,
    plan TEXT NOT NULL,
    model TEXT REFERENCES models,
    emulated INTEGER NOT NULL,
    synthetic_soil INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX cores_by_name ON cores (name);

CREATE TABLE reference_sets (
    id TEXT PRIMARY KEY REFERENCES entries (id),
    emulated INTEGER NOT NULL,
    panel TEXT REFERENCES curves
) WITHOUT ROWID;

CREATE TABLE white_checks (
    id TEXT PRIMARY KEY REFERENCES entries (id),
    reference_set TEXT NOT NULL REFERENCES reference_sets,
    drift REAL NOT NULL,
    passed INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX white_checks_by_set ON white_checks (reference_set);

CREATE TABLE standard_checks (
    id TEXT PRIMARY KEY REFERENCES entries (id),
    reference_set TEXT NOT NULL REFERENCES reference_sets,
    standard TEXT NOT NULL REFERENCES curves,
    rmse REAL NOT NULL,
    passed INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE scans (
    id TEXT PRIMARY KEY REFERENCES entries (id),
    core TEXT NOT NULL REFERENCES cores,
    top_cm REAL NOT NULL,
    bottom_cm REAL NOT NULL,
    horizon TEXT,
    status TEXT NOT NULL,
    flags TEXT NOT NULL,
    reference_set TEXT REFERENCES reference_sets,
    latitude REAL,
    longitude REAL,
    altitude_m REAL,
    fix_quality INTEGER,
    hdop REAL
) WITHOUT ROWID;
CREATE INDEX scans_by_core ON scans (core);

CREATE TABLE readings (
    entry TEXT NOT NULL REFERENCES entries (id),
    role TEXT NOT NULL,
    replicate INTEGER NOT NULL,
    channel INTEGER NOT NULL,
    spectrometer TEXT NOT NULL REFERENCES spectrometers,
    integration_us INTEGER NOT NULL,
    frames INTEGER NOT NULL,
    sums BLOB NOT NULL,
    saturated BLOB NOT NULL,
    cooling_flags INTEGER,
    PRIMARY KEY (entry, role, replicate, channel)
);

CREATE TABLE predictions (
    id TEXT PRIMARY KEY REFERENCES entries (id),
    scan TEXT NOT NULL REFERENCES scans,
    model TEXT NOT NULL REFERENCES models,
    estimates TEXT NOT NULL,
    flags TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX predictions_by_scan ON predictions (scan);

CREATE TABLE notes (
    id TEXT PRIMARY KEY REFERENCES entries (id),
    core TEXT NOT NULL REFERENCES cores,
    top_cm REAL,
    bottom_cm REAL,
    text TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX notes_by_core ON notes (core)
""",
)
