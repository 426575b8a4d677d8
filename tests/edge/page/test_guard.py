"""Who is let in, through the real server on loopback."""

import http.client
import json
import re
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from soilprobe_edge.cli import serve as command
from soilprobe_edge.errors import InputError
from soilprobe_edge.page import server
from soilprobe_edge.page.access import Token
from soilprobe_edge.page.app import create_app
from soilprobe_edge.page.server import serving
from tests.edge.page.stations import open_field
from tests.support import refusal, run

PAGES = ("/", "/cores", "/cores/x", "/downloads", "/download", "/pair")


def ask(port, address="/", body=None, **headers):
    headers = {"Content-Type": "application/json"} | {
        name.replace("_", "-"): v for name, v in headers.items()
    }
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST" if body else "GET", address, body, headers)
        reply = connection.getresponse()
        reply.text = reply.read().decode()
        return reply


def beginning(field, name="A"):
    return json.dumps({"turn": field.station.state.turn, "name": name, "horizons": "0-10"})


@contextmanager
def guarded(data, token):
    with open_field(data) as field, serving(create_app(field.station, token), "127.0.0.1", 0) as port:
        yield field, port


def cookie_of(port, token):
    return ask(port, token.link("/")).headers["Set-Cookie"]


def test_nothing_is_shown_or_done_without_the_token(tmp_path):
    token = Token(tmp_path)
    with guarded(tmp_path, token) as (field, port):
        cookie, *attributes = cookie_of(port, token).split("; ")
        assert {"HttpOnly", "SameSite=Lax"} <= set(attributes)
        for headers in ({}, {"Cookie": cookie[:-1]}, {"Cookie": cookie + "é"}):
            assert {ask(port, address, **headers).status for address in (*PAGES, "/pair?token=x")} == {401}
            assert ask(port, "/act/begin", beginning(field), **headers).status == 401
        assert field.probe is None
        assert ask(port, "/act/begin", beginning(field), Cookie=cookie).status == 204
        assert (tmp_path / "page-token").stat().st_mode & 0o077 == 0

        run("serve", "--pair", "--new-token", "--address", "probe.local", "--data", tmp_path)
        assert ask(port, Cookie=cookie).status == 401


@pytest.mark.parametrize("paired", [False, True])
def test_cross_site_requests_and_oversized_bodies_are_refused(tmp_path, paired):
    token = Token(tmp_path) if paired else None
    with guarded(tmp_path, token) as (field, port):
        known = {"Cookie": cookie_of(port, token).split(";")[0]} if token else {}
        for headers, status in (
            ({"Origin": "http://other.example"}, 403),
            ({"Origin": "null"}, 403),
            ({"Sec_Fetch_Site": "cross-site"}, 403),
            ({"Sec_Fetch_Site": "same-site"}, 403),
            ({"Content_Type": "text/plain"}, 415),
        ):
            assert ask(port, "/act/begin", beginning(field), **known, **headers).status == status
        assert (
            ask(port, "/download", Sec_Fetch_Site="cross-site", Sec_Fetch_Mode="navigate", **known).status
            == 403
        )
        assert ask(port, "/act/begin", beginning(field, "A" * 17_000), **known).status == 413
        assert ask(port, Host="other.example", **known).status == (200 if paired else 403)
        assert field.probe is None
        own = {"Origin": f"http://127.0.0.1:{port}", "Sec_Fetch_Site": "same-origin"}
        assert ask(port, "/act/begin", beginning(field), **known, **own).status == 204


@pytest.mark.parametrize(
    ("options", "host", "status"),
    [
        ((), "127.0.0.1", 200),
        (("--host", "0.0.0.0"), "0.0.0.0", 401),
        (("--require-token",), "127.0.0.1", 401),
    ],
)
def test_loopback_is_the_default_and_any_network_needs_the_token(
    tmp_path, monkeypatch, options, host, status
):
    def instead_of_listening(app, host, port):
        raise InputError(f"{host} {app.test_client().get('/').status_code}")

    monkeypatch.setattr(server, "serving", instead_of_listening)
    monkeypatch.setattr(server, "share_one_heap", lambda: None)
    monkeypatch.setattr(command.signal, "signal", lambda *arguments: None)
    assert refusal("serve", *options, "--data", tmp_path) == f"Error: {host} {status}"


def test_the_command_serves_pairs_and_stops_cleanly(tmp_path):
    words = [sys.executable, "-c", "from soilprobe_edge.cli.main import main; main()", "serve", "--emulate"]
    options = ["--require-token", "--port", "0", "--data", tmp_path]
    with subprocess.Popen([*words, *options], stdout=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r"http://127.0.0.1:(\d+)/", server.stdout.readline())[1])
            shown = run(
                "serve", "--pair", "--address", "127.0.0.1", "--port", port, "--data", tmp_path
            ).stdout
            assert "█" in shown
            cookie = ask(port, shown.split(str(port))[-1].strip()).headers["Set-Cookie"].split(";")[0]
            assert "Emulated probe" in ask(port, Cookie=cookie).text
            again = subprocess.run(
                [*words, "--port", str(port), "--data", tmp_path], capture_output=True, text=True
            )
            assert "choose another port" in again.stderr
        finally:
            server.terminate()
        assert server.stdout.read() == ""
    assert server.returncode == 0


def test_a_new_token_needs_no_address(tmp_path):
    old = Token(tmp_path).value
    assert "unpaired" in run("serve", "--pair", "--new-token", "--data", tmp_path).stderr
    assert not Token(tmp_path).matches(old)


def test_pairing_needs_an_address_that_a_phone_can_reach(tmp_path):
    assert "give --address" in refusal("serve", "--pair", "--data", tmp_path)
