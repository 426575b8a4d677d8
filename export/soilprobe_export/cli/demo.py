import shlex
import shutil
import sys
from contextlib import chdir
from itertools import count
from pathlib import Path

import click

from soilprobe_edge.cli.main import main
from soilprobe_export.cli import options, outputs
from soilprobe_export.cli.reading import Reader, with_reader

# Errors go together within a core, so it takes many cores to show how often the intervals hold.
_SYNTHETIC_CORES, _SYNTHETIC_DEPTHS = 200, 3


@click.command()
@click.option("--library", "file", type=options.FILE, metavar="FILE", help="Real soil.  [default: synthetic]")
@with_reader
@options.targets(required=False)
@options.group
@options.units
@click.option("--out", type=options.FOLDER, default="demo-output", show_default=True, metavar="DIR")
@options.seed
def demo(
    file: Path | None,
    reader: Reader,
    targets: tuple[str, ...],
    group: str | None,
    units: dict[str, str],
    out: Path,
    seed: int,
) -> None:
    """Train, scan on emulated instruments, and run a made-up farm's season up to the client's report."""
    if file and not targets:
        raise click.UsageError("--library needs at least one --target.")
    bundle, results, data = out / "model.soilmodel", out / "results.csv", out / "probe"
    if out.exists():
        outputs.DEMO.require(results, [file, *reader.inputs] if file else [])
        if not results.exists() and (theirs := [path for path in (bundle, data) if path.exists()]):
            raise click.UsageError(f"{theirs[0]} is not from an earlier demo: choose another --out.")

    from soilprobe_edge.store.models import ModelStore
    from soilprobe_edge.synthetic import UNITS
    from soilprobe_export.demo import ProbeAgainstLab, scan_as_cores, split
    from soilprobe_export.library.synthetic import synthetic_library
    from soilprobe_export.training.trainer import train

    if file:
        library = reader.read([file], targets)
    else:
        click.echo("The soil here is SYNTHETIC: it shows the loop, not the accuracy on real soil.")
        library = synthetic_library(_SYNTHETIC_CORES * _SYNTHETIC_DEPTHS, seed, depths=_SYNTHETIC_DEPTHS)
        targets, group = targets or ("carbon_pct", "clay_pct"), group or "core_id"
        units = {name: UNITS[name] for name in targets if name in UNITS} | units
    training, held_out = split(library, targets, group, seed)

    options.say(f"Training on {len(training)} soils ...")
    model = train(training, targets, group=group, units=units, seed=seed)
    out.mkdir(parents=True, exist_ok=True)
    results.touch()  # Marks the folder as a demo's, even if this one is interrupted.
    model.save(bundle)
    ModelStore(data).install(bundle)

    options.say(f"Scanning {len(held_out)} other soils through the emulated USB2000 and C9914GB ...")
    comparison = ProbeAgainstLab(model, held_out, scan_as_cores(held_out, data, seed))
    comparison.write(results)
    click.echo(f"\nThe first core, with 90 % intervals:\n{comparison.first_core()}")
    click.echo(f"\nAll cores, against the lab:\n{comparison.scores()}")
    has_season = not file and "carbon_pct" in targets
    if has_season:
        folder = next(path for path in (out / f"farm-{number}" for number in count(1)) if not path.exists())
        _run_a_season(bundle, folder, seed)
    program = "soilprobe" if shutil.which("soilprobe") else sys.argv[0]
    options.say(
        f"\nWrote {bundle} and {results}. To scan a core yourself:\n"
        f"  {shlex.quote(program)} scan --emulate --core first --depths 0:50:10 "
        f"--data {shlex.quote(str(data))}\n"
        "To try the field page on the emulators, run this and open http://127.0.0.1:8080/\n"
        f"  {shlex.quote(program)} serve --emulate --data {shlex.quote(str(data))}"
    )
    if has_season:
        options.say(f"\nThe season ends with the client's report: {folder / 'report.html'}")


def _run_a_season(bundle: Path, folder: Path, seed: int) -> None:
    """By the commands that a user would type. The folder is new, so that nothing of a user's is replaced."""
    from soilprobe_export.demo_farm import DemoFarm

    def run(line: str) -> None:
        click.echo(f"\n$ soilprobe {line}")
        main.main(shlex.split(line), "soilprobe", standalone_mode=False)

    farm = DemoFarm(seed)
    folder.mkdir()
    shutil.copy(bundle, folder / "library.soilmodel")
    with chdir(folder):
        farm.write_boundary(Path("field.geojson"))
        run(f"plan field.geojson -n 36 --margin 10 --seed {seed} --data season -o plan.csv")
        run("models install library.soilmodel --data season")
        click.echo("\nScanning each point at three depths ...")
        farm.scan(Path("plan.csv"), Path("season"))
        run("select season -n 10 --audit 14 --labels labels.html -o order.csv")
        farm.analyse(Path("order.csv"), Path("lab.csv"))
        run("lab add lab.csv --data season")
        run("evaluate library.soilmodel season")
        run("calibrate library.soilmodel season -o farm.soilmodel --values values.csv")
        run(
            "survey --data season --stocks 0-30 --carbon carbon_pct --bulk-density 1.3 -o answer.csv "
            "--report report.html --client 'A made-up farm'"
        )
