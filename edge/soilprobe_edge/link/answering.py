"""The probe's side: one request comes in, and its answers go out. The last has `done` or `error`."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

from soilprobe_edge.database import SET_ASIDE, snapshot
from soilprobe_edge.errors import BundleError, InputError, SoilprobeError
from soilprobe_edge.link.messages import GREETING, VERSION, Message, receive, send
from soilprobe_edge.log.copying import counters_after, entry_rows, shared_rows
from soilprobe_edge.log.reader import has_log
from soilprobe_edge.log.schema import LOG_FORMAT, LOG_NAME
from soilprobe_edge.store.card import CardState, card_status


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
        for message in _ACTIONS[request["action"]](data, request):
            send(answers, message)
        send(answers, {"done": True, "warnings": list(_warnings(data, request["action"]))})
    except SoilprobeError as error:
        send(answers, {"error": str(error)})
    except OSError as error:
        place = error.filename or "its data folder"
        send(answers, {"error": f"it cannot use {place} ({error.strerror}): run `soilprobe doctor` there"})


def _existing(name: str) -> Path:
    """Or a slip would put the model where nothing scans, or find no scans to bring home."""
    if not (data := Path(name).expanduser()).is_dir():
        raise InputError(f"it has no folder {data}: check --remote-data")
    return data


def _install(data: Path, request: Message) -> Iterator[Message]:
    from soilprobe_edge.model.bundle import sha256  # These load numpy, which a pull does without.
    from soilprobe_edge.store.models import ModelStore

    if sha256(request["bundle"]) != request["sha256"]:
        raise BundleError(f"{request['name']} was damaged on the way: push it again")
    yield vars(ModelStore(data).install_packed(request["bundle"], request["name"]))


def _rollback(data: Path, request: Message) -> Iterator[Message]:
    from soilprobe_edge.store.models import ModelStore

    yield vars(ModelStore(data).rollback())


def _entries(data: Path, request: Message) -> Iterator[Message]:
    """The log as it stands now, from the host's bookmark on."""
    if not has_log(data):
        return
    with snapshot(data / LOG_NAME, LOG_FORMAT) as connection:
        (log,) = connection.execute("SELECT log FROM identity").fetchone()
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
        yield f"nothing has been scanned into its {data}: if it scans into another folder, give --remote-data"
    if (card := card_status(data)).state is not CardState.OK:
        yield f"its card needs care: {card.message}"
    for folder in sorted(data.glob(f"{SET_ASIDE}*")):
        yield f"it set a damaged log aside in {folder}: run `soilprobe recover` there, pull, and move that folder away"


_ACTIONS = {"install": _install, "rollback": _rollback, "entries": _entries}
