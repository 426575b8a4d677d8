"""The production server under the page, kept small enough for a Pi."""

import ctypes
import platform
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flask import Flask
from waitress import wasyncore
from waitress.server import create_server

from soilprobe_edge.errors import InputError
from soilprobe_edge.page.access import MOST_BODY_BYTES

_THREADS = 12  # Each open page keeps one waiting for news.
_SEND_BUFFER_BYTES = 128 * 1024  # waitress reads a download in pieces of this size, by default megabytes.
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # From glibc's malloc.h.
_LARGE_BYTES = 128 * 1024


@contextmanager
def serving(app: Flask, host: str, port: int) -> Iterator[int]:
    """Serves on other threads until the block ends. Gives the port."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}, port {port} ({error.strerror}): check the address, or choose another port"
        ) from error
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
    channels: dict[int, socket.socket] = {}
    server: Any = create_server(
        app,
        channels,
        sockets=[listener],
        threads=_THREADS,
        max_request_body_size=MOST_BODY_BYTES,
        max_request_header_size=MOST_BODY_BYTES,
        ident="soilprobe",
    )
    stopping = threading.Event()

    def run() -> None:
        while not stopping.is_set():
            wasyncore.loop(server.adj.asyncore_loop_timeout, map=channels, count=1)

    loop = threading.Thread(target=run, daemon=True)
    loop.start()
    try:
        yield listener.getsockname()[1]
    finally:
        server.task_dispatcher.set_thread_count(0)
        stopping.set()
        server.pull_trigger()
        # The sockets, and the trigger among them, may be closed only once the loop has let go of them.
        loop.join()
        wasyncore.close_all(channels)


def share_one_heap() -> None:
    """Call before any thread starts. glibc would give each its own heap, and keep large blocks once freed."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_ARENA_MAX, 1)
        libc.mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
