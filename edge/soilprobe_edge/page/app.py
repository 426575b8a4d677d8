"""The page's addresses."""

import os
import re
from contextlib import suppress
from datetime import date

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from soilprobe_edge.domain.flags import RIVAL_SCAN, WHITE_UNCHECKED
from soilprobe_edge.domain.targets import carbon_share, target_label, unit_in_name
from soilprobe_edge.errors import InputError, SoilprobeError
from soilprobe_edge.log.history import history
from soilprobe_edge.log.plans import distance_from_point
from soilprobe_edge.log.reader import LogReader
from soilprobe_edge.page import phone, views
from soilprobe_edge.page.access import Token, guard, qr_code
from soilprobe_edge.page.actions import Form, perform
from soilprobe_edge.page.downloads import BoxError, download, download_order, offered_formats
from soilprobe_edge.page.route import Route
from soilprobe_edge.page.station import State, Station
from soilprobe_edge.results.report import environment
from soilprobe_edge.results.table import targets_of
from soilprobe_edge.results.wording import sentence
from soilprobe_edge.scanning.depths import horizons_text
from soilprobe_edge.scanning.steps import Kind

_LONGEST_POLL_S = 4.0
_WALKING_POLL_S = 1.0  # A GPS gives a position each second.
_MOST_PAGES = 10**6
_DAYS = date(1971, 1, 1), date(2999, 1, 1)


class Pages:
    def __init__(self, station: Station, token: Token | None) -> None:
        self._station = station
        self._token = token
        self._templates = environment("soilprobe_edge.page")
        self._templates.globals |= {"station": station, "formats": offered_formats(), "paired": bool(token)}
        self._templates.globals |= {"WHITE_UNCHECKED": WHITE_UNCHECKED, "RIVAL_SCAN": RIVAL_SCAN}
        helpers = target_label, unit_in_name, horizons_text, views.is_unchecked, phone.local
        self._templates.globals |= {helper.__name__: helper for helper in helpers}

    def scan(self) -> str:
        station, state = self._station, self._fresh_state()
        view, route, log_trouble = None, None, None
        between_cores: dict[str, object] = {"chores": [], "fields": [], "next_core": views.NextCore()}
        try:
            with views.open_log(station) as log:
                view = views.present_core(station, log, state) if log else None
                if log and (state.step is None or state.step.kind is Kind.DONE):
                    route = self._route(log)
                    stop = route.goal if route and route.goal and route.goal.arrived else None
                    between_cores = {
                        "chores": views.chores_now(station, log, view) if view else [],
                        "fields": log.fields(),
                        "next_core": views.next_core(log, view, stop),
                    }
        except SoilprobeError as error:
            # Beginning a core sets a damaged log aside, so the form must still show.
            log_trouble = str(error)
        return self._render(
            "scan.html",
            state=state,
            # The data folder's path would fill a phone's screen.
            trouble=(state.trouble or log_trouble or "").replace(f"{station.data}{os.sep}", "the probe's "),
            view=view,
            route=route,
            next_step=views.next_step(station, state, view),
            lights=views.lights(station),
            **between_cores,
        )

    def plan(self) -> str:
        station, state = self._station, self._fresh_state()
        with views.open_log(station) as log:
            route = self._route(log) if log else None
            view = views.present_core(station, log, state) if log and route else None
            return self._render(
                "plan.html",
                state=state,
                route=route,
                gps=views.gps_light(station),
                fields=log.fields() if log else [],
                next_core=views.next_core(log, view, route.goal if route else None),
            )

    def day(self) -> str:
        state = self._fresh_state()
        with views.open_log(self._station) as log:
            summary = views.day_summary(self._station, log, _day_asked() or phone.today())
        return self._render("day.html", state=state, day=summary)

    def order(self) -> Response:
        day = _day_asked() or phone.today()
        with views.open_log(self._station) as log:
            if log is None:
                raise InputError("nothing has been scanned yet")
            return download_order(log, views.cores_of_day(self._station, log, day), day)

    def core(self, core_id: str) -> str:
        state = self._fresh_state()
        with views.open_log(self._station) as log:
            core = log.core(core_id) if log else None
            if log is None or core is None:
                abort(404, "the log has no such core: choose one from the list")
            shown = next((depth for depth in core.plan if str(depth) == request.args.get("depth")), None)
            view = views.CoreView.read(self._station, log, core, shown)
            return self._render(
                "core.html",
                state=state,
                view=view,
                tapped=shown,
                scans=[scan for scan in log.scans(core) if scan.depth == shown],
                events=history(log, core),
                off_point_m=distance_from_point(log, view.profile),
                fields=log.fields(),
            )

    def cores(self) -> str:
        asked = request.args
        page = min(max(asked.get("page", 0, type=int), 0), _MOST_PAGES)
        with views.open_log(self._station) as log:
            text, field = asked.get("text", "").strip(), asked.get("field") or None
            found = views.search(log, text, field, _day_asked()) if log else []
            profiles, has_older = views.past_cores(log, found, page) if log else ([], False)
            return self._render(
                "cores.html",
                asked={box: asked.get(box, "") for box in ("text", "field", "day")},
                fields=log.fields() if log else [],
                found=len(found),
                profiles=profiles,
                page=page,
                has_older=has_older,
            )

    def downloads(self, refusal: InputError | None = None) -> str:
        with views.open_log(self._station) as log:
            fields, targets = (log.fields(), targets_of(log.models.values())) if log else ([], [])
            surveys = log.survey_names() if log else []
        return self._render(
            "downloads.html",
            fields=fields,
            surveys=surveys,
            targets=targets,
            carbons=[target for target in targets if carbon_share(target)],
            asked=request.args,
            # What follows a colon may be a remedy for the command line.
            refusal=re.sub(r":[^:]*`.*", "", str(refusal)),
            refused_box=refusal and (refusal.box if isinstance(refusal, BoxError) else "format"),
        )

    def download(self) -> Response:
        try:
            return download(self._station.data, request.args)
        except InputError as refusal:
            return Response(self.downloads(refusal), 400)

    def preview(self) -> dict[str, str]:
        """What the probe makes of a form that is being filled in."""
        form = Form(request.args)
        point = (form["plan"], form["point"]) if form["point"] else None
        warning = ""
        with suppress(SoilprobeError):  # Begin will tell of it.
            warning = views.name_warning(self._station, form["name"], form["field"], point)
        try:
            depths = f"✓ {views.describe_depths(form.plan)}"
        except InputError as error:
            depths = f"✕ {sentence(str(error))}"
        return {"depths": depths, "name": warning and sentence(warning)}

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
        perform(self._station, action, Form(form))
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
        patience_s = _WALKING_POLL_S if "walking" in request.args else _LONGEST_POLL_S
        return self._station.bulletin.await_change(request.args.get("seen", ""), patience_s)

    def _route(self, log: LogReader) -> Route | None:
        chosen = request.args.get("field", ""), request.args.get("point", "")
        return Route.read(log, views.probe_position(self._station), chosen, emulated=self._station.emulated)

    def _render(self, template: str, **values: object) -> str:
        return self._templates.get_template(template).render(values)


def create_app(station: Station, token: Token | None) -> Flask:
    """Without a token, it answers only under the names of loopback."""
    app, pages = Flask(__name__), Pages(station, token)
    guard(app, token)
    app.get("/")(pages.scan)
    app.get("/plan")(pages.plan)
    app.get("/day")(pages.day)
    app.get("/order")(pages.order)
    app.get("/preview")(pages.preview)
    app.get("/cores")(pages.cores)
    app.get("/cores/<core_id>")(pages.core)
    app.get("/downloads")(pages.downloads)
    app.get("/download")(pages.download)
    app.get("/pair")(pages.pair)
    app.post("/act/<action>")(pages.act)
    for kind in (HTTPException, SoilprobeError, OSError):
        app.register_error_handler(kind, pages.refuse)
    return app


def _day_asked() -> date | None:
    day = request.args.get("day", type=date.fromisoformat)
    if request.args.get("day") and not (day and _DAYS[0] <= day <= _DAYS[1]):
        raise InputError("cannot read the day: give it as 2026-05-31")
    return day
