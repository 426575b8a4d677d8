"""The field page: its weight, the time from a depth's last frame to its result on the screen, and the memory.

The emulators are paced in real time, and headless Chromium is the phone. The time ends at the first animation frame
that has the result. The targets are 200 kB and 200 ms. The memory is that of `soilprobe serve` in its own process.
A search is timed over HTTP in a log of many cores, of which one in fifty has been renamed. Its target is 200 ms.
"""

import argparse
import re
import statistics
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path
from urllib.request import urlopen

from benchmarks.harness import command, stopwatch
from soilprobe_bridge.emulators.bench import Bench
from soilprobe_bridge.emulators.rig import Rig
from soilprobe_bridge.hardware import Lamp
from soilprobe_bridge.probe import Probe
from soilprobe_edge.domain.core import Core
from soilprobe_edge.log.writer import write_log
from soilprobe_edge.page.app import create_app
from soilprobe_edge.page.server import serving
from soilprobe_edge.page.station import Station
from soilprobe_edge.probe_file.settings import ProbeSettings
from soilprobe_edge.scanning.corrections import correcting
from soilprobe_edge.scanning.depths import parse_depths
from soilprobe_edge.scanning.emulated import open_rig
from soilprobe_edge.store.models import ModelStore
from soilprobe_edge.synthetic import UNITS
from soilprobe_export.library.synthetic import synthetic_library
from soilprobe_export.training.trainer import train
from tests.browser import PHONE, open_chromium

WATCH = """() => {
  window.shownAt = {};
  new MutationObserver(() => {
    const title = document.querySelector(".card:has(dd) h2")?.textContent;
    if (title) requestAnimationFrame(() => (shownAt[title] ??= Date.now()));
  }).observe(document.body, { childList: true, subtree: true });
}"""
BYTES_LOADED = """() => performance.getEntries().filter(one => !one.name.includes("seen="))
  .reduce((sum, one) => sum + (one.transferSize ?? 0), 0)"""


def tap(page, label):
    page.wait_for_selector("body:not(.waiting)")
    page.get_by_role("button", name=label).tap()


def scan_core(page, name, depths):
    """Yields once each depth shows, with its title."""
    tap(page, "New core")
    page.get_by_label("Core", exact=True).fill(name)
    page.get_by_label("To, cm").fill(str(10 * depths))
    tap(page, "Begin")
    page.get_by_text("Put the window on the").wait_for()
    if page.get_by_role("button", name="Take white").count():
        tap(page, "Take white")
        tap(page, "Take dark")
    for top in range(0, 10 * depths, 10):
        for spot in (1, 2, 3):
            tap(page, f"Scan {top}-{top + 10} cm spot {spot}")
        page.get_by_text(title := f"✓ {top}-{top + 10} cm saved").wait_for()
        yield title
    tap(page, "Check white")
    page.get_by_text("Core finished").wait_for()


def delays_and_weight(browser, data, depths):
    last_frames, read = [], Probe.read

    def timed_read(probe, frames):
        readings = read(probe, frames)
        last_frames.append(time.time())
        return readings

    @contextmanager
    def paced():
        with open_rig(data, Rig(Bench(paced=True), ProbeSettings(lamp=Lamp(warm_up_s=0)))) as probe:
            yield probe.routine

    Probe.read = timed_read
    station = Station(data, paced, emulated=True, idle_s=600)
    with closing(station), serving(create_app(station, None), "127.0.0.1", 0) as port:
        page, fresh = browser.new_page(**PHONE), browser.new_page(**PHONE)
        page.goto(url := f"http://127.0.0.1:{port}/")
        page.evaluate(WATCH)
        delays = [
            page.wait_for_function("title => shownAt[title]", arg=title).json_value() - 1000 * last_frames[-1]
            for title in scan_core(page, "A", depths)
        ]
        fresh.goto(url)
        weight = fresh.evaluate(BYTES_LOADED)
        page.close()
        fresh.close()
    return delays, weight


def peak_megabytes(browser, data):
    words = command("serve", "--emulate", "--port", 0, "--data", data)
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            page = browser.new_page(**PHONE)
            page.goto(url := server.stdout.readline().split()[-1])
            for name in "ABC":
                list(scan_core(page, name, 2))
            for address in ("plan", "day", "cores"):
                assert page.request.get(url + address).ok
            for kind in ("csv", "geojson", "html"):
                assert page.request.get(f"{url}download?format={kind}").ok
            status = Path(f"/proc/{server.pid}/status").read_text()
            return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1.024e-3
        finally:
            server.terminate()


def search_times(data, cores):
    """By query, the median ms for the whole page. The cores that are listed have no scans."""
    plan = parse_depths("0:50:10")
    with write_log(data) as log, log.together():
        ids = [log.add_core(Core(f"core-{n:05}", plan, f"field {n // 50}"), None) for n in range(cores)]
    for core_id in ids[::50]:
        with correcting(data, core_id) as fix:
            fix.rename(f"renamed-{core_id[-6:]}")
    station = Station(data, None, emulated=False, idle_s=600)
    with closing(station), serving(create_app(station, None), "127.0.0.1", 0) as port:
        for query in ("text=core", "text=0042", "text=renamed", "field=field+7", f"day={date.today()}"):
            times = []
            for _ in range(7):
                with stopwatch() as taken, urlopen(f"http://127.0.0.1:{port}/cores?{query}") as reply:
                    assert b'class="past"' in reply.read()
                times.append(1000 * taken.clock)
            yield query, statistics.median(times)


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--depths", type=int, default=10)
    options.add_argument(
        "--model", type=Path, help="a bundle, in place of one trained on 200 synthetic soils"
    )
    options.add_argument("--cores", type=int, default=10_000, help="in the log that is searched")
    chosen = options.parse_args()
    with tempfile.TemporaryDirectory() as folder, open_chromium() as browser:
        bundle, timed, weighed = (Path(folder) / name for name in ("m.soilmodel", "timed", "weighed"))
        if chosen.model is None:
            train(synthetic_library(200), list(UNITS), units=UNITS).save(bundle)
        for data in (timed, weighed):
            model = ModelStore(data).install(chosen.model or bundle)
        delays, weight = delays_and_weight(browser, timed, chosen.depths)
        print(f"{chosen.depths} depths of {len(model.manifest.targets)} targets")
        print(f"The page, with nothing cached: {weight / 1000:.0f} kB")
        print(f"Last frame to result: median {statistics.median(delays):.0f} ms, worst {max(delays):.0f} ms")
        print(f"The server's peak memory: {peak_megabytes(browser, weighed):.0f} MB")
        for query, ms in search_times(Path(folder) / "searched", chosen.cores):
            print(f"Search of {chosen.cores:,} cores for {query}: {ms:.0f} ms")


if __name__ == "__main__":
    main()
