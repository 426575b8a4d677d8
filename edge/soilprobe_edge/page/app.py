"""The page's addresses, and the actions that a phone may ask of the station."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from soilprobe_edge.domain.core import Core, require_line
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.targets import carbon_share, target_label
from soilprobe_edge.errors import InputError, SoilprobeError
from soilprobe_edge.log.reader import LogReader, has_log, read_log
from soilprobe_edge.page import views
from soilprobe_edge.page.access import Token, guard, qr_code
from soilprobe_edge.page.downloads import download, offered_formats
from soilprobe_edge.page.station import State, Station
from soilprobe_edge.results.report import environment
from soilprobe_edge.results.table import targets_of
from soilprobe_edge.results.wording import sentence
from soilprobe_edge.scanning.depths import find_depth, parse_depths
from soilprobe_edge.scanning.routine import Routine
from soilprobe_edge.scanning.steps import StepOutcome

_LONGEST_POLL_S = 4.0
_MOST_PAGES = 10**6
_ON_A_CORE: dict[str, Callable[[Routine], StepOutcome] | None] = {
    "resume": None,
    "advance": Routine.advance,
    "skip": Routine.skip,
    "white": Routine.new_white,
    "standard": Routine.check_standard,
}


class Pages:
    def __init__(self, station: Station, token: Token | None) -> None:
        self._station = station
        self._token = token
        self._templates = environment("soilprobe_edge.page")
        self._templates.globals |= {"station": station, "formats": offered_formats(), "paired": bool(token)}
        self._templates.globals["target_label"] = target_label

    def scan(self) -> str:
        station, state = self._station, self._fresh_state()
        view, log_trouble = None, None
        try:
            with self._log() as log:
                view = views.present_core(station, log, state) if log else None
        except SoilprobeError as error:
            # Beginning a core sets a damaged log aside, so the form must still show.
            log_trouble = str(error)
        return self._render(
            "scan.html",
            state=state,
            trouble=state.trouble or log_trouble,
            view=view,
            next_step=views.next_step(station, state, view),
            next_core=views.next_core(view),
            lights=views.lights(station),
        )

    def core(self, core_id: str) -> str:
        state = self._fresh_state()
        with self._log() as log:
            core = log.core(core_id) if log else None
            if log is None or core is None:
                abort(404, "the log has no such core: choose one from the list")
            shown = next((depth for depth in core.plan if str(depth) == request.args.get("depth")), None)
            view = views.CoreView.read(self._station, log, core, shown)
        return self._render("core.html", state=state, view=view)

    def cores(self) -> str:
        page = min(max(request.args.get("page", 0, type=int), 0), _MOST_PAGES)
        with self._log() as log:
            profiles, has_older = views.past_cores(log, page) if log else ([], False)
        return self._render("cores.html", profiles=profiles, page=page, has_older=has_older)

    def downloads(self) -> str:
        with self._log() as log:
            fields, targets = (log.fields(), targets_of(log.models.values())) if log else ([], [])
            surveys = log.survey_names() if log else []
        carbons = [target for target in targets if carbon_share(target)]
        return self._render(
            "downloads.html", fields=fields, surveys=surveys, targets=targets, carbons=carbons
        )

    def download(self) -> Response:
        return download(self._station.data, request.args)

    def pair(self) -> str:
        """For a phone that is paired already, to show to another."""
        if self._token is None:
            abort(404, "this page needs no pairing: it is served only to its own computer")
        code = qr_code(self._token.link(request.host_url))
        return self._render("pair.html", code=code.svg_data_uri(scale=8, light="#fff"))

    def act(self, action: str) -> tuple[str, int]:
        form = request.get_json()
        if not isinstance(form, dict) or not all(isinstance(value, str) for value in form.values()):
            raise InputError("an action takes a JSON object of texts: reload the page")
        _perform(self._station, action, form)
        return "", 204

    def refuse(self, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            status, message = error.code, error.description or error.name
        else:
            status, message = 400 if isinstance(error, InputError) else 503, str(error)
        if request.method == "GET":
            return Response(self._render("refusal.html", message=message), status)
        return Response(sentence(message), status, mimetype="text/plain")

    def _fresh_state(self) -> State:
        """A page that says which version it has seen waits for the next, and so hears of it at once."""
        return self._station.bulletin.await_change(request.args.get("seen", ""), _LONGEST_POLL_S)

    @contextmanager
    def _log(self) -> Iterator[LogReader | None]:
        if not has_log(self._station.data):
            yield None
            return
        with read_log(self._station.data) as log:
            yield log

    def _render(self, template: str, **values: object) -> str:
        return self._templates.get_template(template).render(values)


def create_app(station: Station, token: Token | None) -> Flask:
    """Without a token, it answers only under the names of loopback."""
    app, pages = Flask(__name__), Pages(station, token)
    guard(app, token)
    app.get("/")(pages.scan)
    app.get("/cores")(pages.cores)
    app.get("/cores/<core_id>")(pages.core)
    app.get("/downloads")(pages.downloads)
    app.get("/download")(pages.download)
    app.get("/pair")(pages.pair)
    app.post("/act/<action>")(pages.act)
    for kind in (HTTPException, SoilprobeError, OSError):
        app.register_error_handler(kind, pages.refuse)
    return app


def _perform(station: Station, action: str, form: Mapping[str, str]) -> None:
    def text(name: str) -> str:
        return form.get(name, "").strip()

    turn, core_id = text("turn"), text("core_id")
    match action:
        case "begin":
            plan = parse_depths(text("horizons") or f"{text('top')}:{text('bottom')}:{text('step')}")
            station.begin(turn, text("name"), plan, text("field") or None)
        case "pause":
            station.pause(turn)
        case "note":
            require_line(text("key"), "be a note's key")
            core = _core(station, core_id)
            station.note(text("key"), core, text("text"), _depth(core, text("depth")))
        case "redo":
            core = _core(station, core_id)
            depth = _depth(core, text("depth"))
            station.on_core(turn, core, lambda routine: routine.redo(depth))
        case _ if action in _ON_A_CORE:
            station.on_core(turn, _core(station, core_id), _ON_A_CORE[action])
        case _:
            raise InputError(f"the probe knows no action {action!r}: reload the page")


def _core(station: Station, core_id: str) -> Core:
    with read_log(station.data) as log:
        core = log.core(core_id)
    if core is None:
        raise InputError("the log has no such core: reload the page")
    return core


def _depth(core: Core, text: str) -> Depth | None:
    return find_depth(core.plan, text) if text else None
