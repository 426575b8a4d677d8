"""Stations on emulated probes, for the tests to drive."""

import re
from contextlib import closing, contextmanager

from soilprobe_edge.page.app import create_app
from soilprobe_edge.page.server import serving
from soilprobe_edge.page.station import Station
from soilprobe_edge.scanning.emulated import open_rig
from tests.edge.probes import rig_of


class Field:
    """A station, and the emulated probe under it."""

    def __init__(self, data, rig, idle_s):
        self.data, self.rig, self.probe = data, rig, None
        self.station = Station(data, self._open, emulated=True, idle_s=idle_s)
        self.client = create_app(self.station, None).test_client()

    @contextmanager
    def _open(self):
        with open_rig(self.data, self.rig) as self.probe:
            yield self.probe.routine
        self.probe = None

    def until(self, condition):
        while not condition(state := self.station.state):
            self.station.bulletin.await_change(state.version, 1)
        return state

    def settled(self):
        return self.until(lambda state: not (state.busy or state.automatic))

    def post(self, action, **fields):
        state = self.station.state
        known = {"turn": state.turn, "core_id": state.core_id or ""}
        return self.client.post(f"/act/{action}", json=known | fields)

    def do(self, action, times=1, **fields):
        for _ in range(times):
            reply = self.post(action, **fields)
            assert reply.status_code == 204, reply.text
            state = self.settled()
        return state

    def begin(self, name="A", horizons="0-10,10-20", **fields):
        """Up to the first spot of soil."""
        state = self.do("begin", name=name, horizons=horizons, **fields)
        while state.step.depth is None:
            state = self.do("advance")
        return state

    def finish(self):
        while self.settled().step.kind != "done":
            self.do("advance")

    def words(self, address="/"):
        return " ".join(re.sub("<[^>]*>", " ", self.client.get(address).text).split())


@contextmanager
def open_field(data, rig=None, idle_s=600, **sections):
    field = Field(data, rig or rig_of(**sections), idle_s)
    with closing(field.station):
        yield field


@contextmanager
def served(data, token=None, **sections):
    with (
        open_field(data, **sections) as field,
        serving(create_app(field.station, token), "127.0.0.1", 0) as port,
    ):
        yield field, f"http://127.0.0.1:{port}/"
