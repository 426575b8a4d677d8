"""The log's tables, which docs/log-format.md explains. Released formats must open for ever: add one, never edit one.

Rows are only ever added, and refer to each other by ids that are unique across probes. So the rows after a given
entry can be copied into any other log as they are. `copying` works out from the keys which rows go with an entry.
"""

from soilprobe_edge.database import DatabaseFormat

LOG_NAME = "log.sqlite"
SHEETS = "cores"
"""The folder beside the log that holds a CSV for each core."""

_FORMAT_1 = """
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
"""

# Nothing here reads or rewrites a row, so a long log migrates as quickly as a short one. Amendments, bags and lab
# results have no foreign key to their core, because they may be sent to a probe that never scanned it.
_FORMAT_2 = """
ALTER TABLE entries ADD COLUMN rank INTEGER;

ALTER TABLE cores ADD COLUMN survey TEXT;
ALTER TABLE cores ADD COLUMN sampling_plan TEXT;
ALTER TABLE cores ADD COLUMN point TEXT;

CREATE TABLE core_positions (
    id TEXT PRIMARY KEY REFERENCES entries (id),
    core TEXT NOT NULL REFERENCES cores,
    latitude REAL NOT NULL,
    longitude REAL NOT NULL,
    altitude_m REAL
) WITHOUT ROWID;
CREATE INDEX core_positions_by_core ON core_positions (core);

CREATE TABLE amendments (
    id TEXT PRIMARY KEY REFERENCES entries (id),
    subject TEXT NOT NULL,
    top_cm REAL,
    bottom_cm REAL,
    point TEXT,
    property TEXT NOT NULL,
    value TEXT NOT NULL,
    reason TEXT
) WITHOUT ROWID;
CREATE INDEX amendments_by_subject ON amendments (subject);
CREATE INDEX amendments_by_value ON amendments (property, value);

CREATE TABLE surveys (
    id TEXT PRIMARY KEY REFERENCES entries (id),
    name TEXT NOT NULL,
    fields TEXT,
    first_day TEXT,
    last_day TEXT
) WITHOUT ROWID;

CREATE TABLE sampling_plans (
    id TEXT PRIMARY KEY REFERENCES entries (id),
    digest TEXT NOT NULL,
    name TEXT NOT NULL,
    survey TEXT,
    design TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE strata (
    sampling_plan TEXT NOT NULL REFERENCES sampling_plans,
    field TEXT NOT NULL,
    stratum TEXT NOT NULL,
    area_ha REAL,
    boundary TEXT,
    PRIMARY KEY (sampling_plan, field, stratum)
);

CREATE TABLE points (
    sampling_plan TEXT NOT NULL REFERENCES sampling_plans,
    point TEXT NOT NULL,
    field TEXT NOT NULL,
    stratum TEXT NOT NULL,
    draw_order INTEGER NOT NULL,
    spare INTEGER NOT NULL,
    latitude REAL NOT NULL,
    longitude REAL NOT NULL,
    weight REAL,
    depths TEXT,
    revisits TEXT,
    PRIMARY KEY (sampling_plan, field, point),
    FOREIGN KEY (sampling_plan, field, stratum) REFERENCES strata
) WITHOUT ROWID;

CREATE TABLE lab_orders (
    id TEXT PRIMARY KEY REFERENCES entries (id),
    digest TEXT NOT NULL,
    name TEXT NOT NULL,
    survey TEXT,
    design TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE bags (
    lab_order TEXT NOT NULL REFERENCES lab_orders,
    bag TEXT NOT NULL,
    core TEXT NOT NULL,
    top_cm REAL NOT NULL,
    bottom_cm REAL NOT NULL,
    purpose TEXT NOT NULL,
    inclusion_probability REAL,
    PRIMARY KEY (lab_order, bag)
) WITHOUT ROWID;
CREATE INDEX bags_by_core ON bags (core);
CREATE INDEX bags_by_id ON bags (bag);

CREATE TABLE lab_batches (
    id TEXT PRIMARY KEY REFERENCES entries (id),
    digest TEXT NOT NULL,
    name TEXT NOT NULL,
    lab TEXT,
    analysed_on TEXT,
    corrects TEXT
) WITHOUT ROWID;

CREATE TABLE lab_samples (
    lab_batch TEXT NOT NULL REFERENCES lab_batches,
    sample INTEGER NOT NULL,
    label TEXT,
    bag TEXT,
    core TEXT,
    core_name TEXT,
    field TEXT,
    survey TEXT,
    sampled_on TEXT,
    latitude REAL,
    longitude REAL,
    top_cm REAL,
    bottom_cm REAL,
    PRIMARY KEY (lab_batch, sample)
) WITHOUT ROWID;
CREATE INDEX lab_samples_by_core ON lab_samples (core);

CREATE TABLE lab_results (
    lab_batch TEXT NOT NULL REFERENCES lab_batches,
    sample INTEGER NOT NULL,
    property TEXT NOT NULL,
    replicate INTEGER NOT NULL,
    value REAL NOT NULL,
    qualifier TEXT,
    unit TEXT,
    method TEXT,
    PRIMARY KEY (lab_batch, sample, property, replicate),
    FOREIGN KEY (lab_batch, sample) REFERENCES lab_samples
) WITHOUT ROWID
"""

LOG_FORMAT = DatabaseFormat(
    name="log",
    application_id=int.from_bytes(b"SPlg"),
    migrations=(_FORMAT_1, _FORMAT_2),
    if_damaged="run `soilprobe recover` where it is, which sets it aside and copies what can be read",
)
