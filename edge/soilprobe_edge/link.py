"""The link between a host and a probe: its messages, and the probe's answers to `push` and `pull`.

One request comes in, and its answers go out, of which the last has `done` or `error`. A message is a line of JSON,
then the bytes of any binary values in it. A message that was cut short is never used.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any

from soilprobe_edge.database import SET_ASIDE, Database, snapshot
from soilprobe_edge.errors import BundleError, InputError, SoilprobeError
from soilprobe_edge.log.copying import (
    add_rows,
    counters_after,
    entry_kind,
    entry_rows,
    has_entry,
    shared_rows,
)
from soilprobe_edge.log.reader import has_log
from soilprobe_edge.log.schema import LOG_FORMAT, LOG_NAME
from soilprobe_edge.sd_card import CardState, card_status

VERSIONS = {"install": 1, "rollback": 1, "entries": 1, "add": 2}
"""By action, the version that brought it. A request has its action's, so an older probe does what it can."""
VERSION = max(VERSIONS.values())
GREETING = b"soilprobe answers\n"
"""What comes before it is the chatter of a login script."""

Message = dict[str, Any]

_BINARY = "$bytes"
_LONGEST_LINE = 64 * 2**20
_MOST_BINARY_BYTES = 256 * 2**20
"""Room for the largest bundle."""


class CutShortError(SoilprobeError):
    def __init__(self) -> None:
        super().__init__("the transfer was cut short or garbled: try again")


def send(stream: IO[bytes], message: Message) -> None:
    binaries: list[bytes] = []

    def set_apart(value: bytes) -> Message:
        binaries.append(value)
        return {_BINARY: len(value)}

    stream.write(json.dumps(message, default=set_apart).encode() + b"\n")
    stream.writelines(binaries)
    stream.flush()


def receive(stream: IO[bytes]) -> Message:
    room = _MOST_BINARY_BYTES

    def put_back(fields: Message) -> Message | bytes:
        nonlocal room
        if (size := fields.get(_BINARY)) is None:
            return fields
        if not 0 <= size <= room or len(value := stream.read(size)) != size:
            raise CutShortError
        room -= size
        return value

    try:
        message: Message = json.loads(stream.readline(_LONGEST_LINE), object_hook=put_back)
    except ValueError:
        raise CutShortError from None
    return message


def answer(requests: IO[bytes], answers: IO[bytes], usual_data: Path) -> None:
    answers.write(b"\n" + GREETING)
    answers.flush()
    try:
        request = receive(requests)
        if request["version"] > VERSION:
            raise InputError(
                f"the host speaks link version {request['version']}, and the probe up to {VERSION}: "
                "upgrade soilprobe on the probe"
            )
        data = _existing(request["data"]) if request["data"] else usual_data
        remarks: list[str] = []
        for message in _ACTIONS[request["action"]](data, request):
            remarks += message.pop("warnings", ())
            send(answers, message)
        send(answers, {"done": True, "warnings": [*remarks, *_warnings(data, request["action"])]})
    except SoilprobeError as error:
        send(answers, {"error": str(error)})
    except OSError as error:
        place = error.filename or "its data folder"
        send(answers, {"error": f"it cannot use {place} ({error.strerror}): run `soilprobe doctor` there"})


def _existing(name: str) -> Path:
    """Refuse a data folder that does not exist, since a mistyped one would take the model and show no scans."""
    if not (data := Path(name).expanduser()).is_dir():
        raise InputError(f"it has no folder {data}: check `remote_data`")
    return data


def _install(data: Path, request: Message) -> Iterator[Message]:
    from soilprobe_edge.model.bundle import sha256  # These load numpy, which a pull does without.
    from soilprobe_edge.store.models import ModelStore

    if sha256(request["bundle"]) != request["sha256"]:
        raise BundleError(f"{request['name']} was damaged on the way: push it again")
    installed = (store := ModelStore(data)).install_packed(request["bundle"], request["name"])
    yield vars(installed) | {"warnings": store.losses()}


def _rollback(data: Path, request: Message) -> Iterator[Message]:
    from soilprobe_edge.store.models import ModelStore

    yield vars(ModelStore(data).rollback())


def _add(data: Path, request: Message) -> Iterator[Message]:
    """Entries that were written on the host, in one commit. They are unpacked one by one, to spare a Pi's memory."""
    LOG_FORMAT.require_readable(request["format"], "the host's log")
    if hashlib.sha256(b"".join(rows for _, rows in request["entries"])).hexdigest() != request["sha256"]:
        raise CutShortError
    added, amended = Counter[str](), set[str]()
    with (
        closing(Database(data / LOG_NAME, LOG_FORMAT)) as database,
        database.transaction(write=True) as connection,
    ):
        for entry, packed in request["entries"]:
            if not has_entry(connection, entry):
                add_rows(connection, rows := json.loads(packed))
                added[entry_kind(rows)] += 1
                amended.update(subject for _, subject, *_ in rows.get("amendments", ()))
    if amended:
        from soilprobe_edge.scanning.sheets import renew_sheets

        renew_sheets(data, amended)
    yield {"added": added}


def _entries(data: Path, request: Message) -> Iterator[Message]:
    """The log as it stands now, from the host's bookmark on."""
    if not has_log(data):
        return
    with snapshot(data / LOG_NAME, LOG_FORMAT) as connection:
        if not (identity := connection.execute("SELECT log FROM identity").fetchone()):
            return  # The power failed before the log had any tables.
        (log,) = identity
        bookmarks = [entry for its_log, entry in request["bookmarks"] if its_log == log]
        counters = counters_after(connection, bookmarks)
        yield {
            "format": LOG_FORMAT.version,
            "log": log,
            "count": len(counters),
            "rows": shared_rows(connection),
        }
        for counter in counters:
            if rows := entry_rows(connection, counter):
                yield {"rows": rows}


def _warnings(data: Path, action: str) -> Iterator[str]:
    if action == "entries" and not has_log(data):
        yield f"nothing has been scanned into its {data}: if it scans into another folder, name that as `remote_data`"
    if (card := card_status(data)).state is not CardState.OK:
        yield f"its SD card needs care: {card.message}"
    for folder in sorted(data.glob(f"{SET_ASIDE}*")):
        yield f"it set a damaged log aside in {folder}: run `soilprobe recover` there, pull, and move that folder away"


_ACTIONS = {"install": _install, "rollback": _rollback, "entries": _entries, "add": _add}
