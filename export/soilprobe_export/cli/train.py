from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from soilprobe_export.cli import options, outputs
from soilprobe_export.cli.reading import Reader, with_reader
from soilprobe_export.training.methods import METHODS

if TYPE_CHECKING:
    from soilprobe_export.training.trainer import TrainedModel


@click.command()
@options.files
@options.targets()
@options.bundle_output
@options.held_out
@options.group
@options.units
@click.option(
    "--composition",
    metavar="COL,COL,COL",
    callback=lambda context, option, text: text.split(",") if text else (),
    help="Targets that add up to a whole, such as sand, silt and clay.",
)
@click.option(
    "--method", type=click.Choice(list(METHODS), case_sensitive=False), default="auto", show_default=True
)
@click.option("--preprocess", metavar="RECIPE", help="Steps joined by +, such as 'sg(w=15,p=2,m=1)+snv'.")
@click.option(
    "--components", type=click.IntRange(1, 200), metavar="N", help="For plsr and pcr.  [default: tuned]"
)
@click.option("--scale", is_flag=True, help="Standardise the bands for plsr or pcr.")
@options.instrument
@options.interval
@click.option(
    "--soil-state",
    type=click.Choice(["dry", "moist"]),
    help="That of the library.  [default: dry, unless it is a probe's log]",
)
@options.wetting
@click.option(
    "--moist-pairs", type=options.FILE, nargs=2, metavar="DRY MOIST", help="Soils scanned dry and moist."
)
@click.option(
    "--transfer-pairs",
    type=options.FILE,
    nargs=2,
    metavar="LAB PROBE",
    help="Soils scanned on both instruments.",
)
@click.option("--spike", type=options.FILE, metavar="FILE", help="Local spectra with lab values, to add.")
@options.seed
@options.jobs
@with_reader
def train(
    files: tuple[Path, ...],
    reader: Reader,
    targets: tuple[str, ...],
    output: Path,
    held_out: Path | None,
    spike: Path | None,
    **settings: Any,
) -> None:
    """Train and validate a model. Writes the bundle, and its card as NAME.card.html."""
    pairs = {name: settings[name] for name in ("moist_pairs", "transfer_pairs") if settings[name]}
    named = [*files, *reader.inputs, spike, settings["instrument"], *chain(*pairs.values())]
    outputs.require_all(outputs.of_a_model(output, held_out), [one for one in named if isinstance(one, Path)])

    # With --spike, the lab sheet holds the local results, which may be of only some targets.
    library = reader.read(files, targets, lab=not spike)
    settings["spike"] = reader.read([spike], targets) if spike else None
    settings |= {name: tuple(reader.read([path], lab=False) for path in pair) for name, pair in pairs.items()}
    settings["instrument"] = reader.instrument(settings["instrument"])

    from soilprobe_export.training import trainer

    model = trainer.train(library, targets, say=options.say, **options.given(**settings))
    present(model, output, held_out)
    if model.data.grouping.unit in ("sample", "core") and not settings["group"]:
        options.say(
            "These figures are for soil from the library's own fields. For a new field's, the library needs "
            "five or more, named in a column `field` or with --role field=COL."
        )


def present(model: "TrainedModel", output: Path, held_out: Path | None) -> None:
    """Save a new model, print its figures, and write its card."""
    from soilprobe_edge.files import text_output
    from soilprobe_edge.tables import write_csv
    from soilprobe_export.reports import summary
    from soilprobe_export.reports.card import model_card

    model.save(output)
    click.echo(summary.validation_table(model.manifest))
    if model.disagreements:
        options.say(summary.disagreements_note(model.disagreements))
    if held_out:
        with text_output(held_out) as stream:
            write_csv(stream, *model.held_out_table())
    if output.is_file():
        with text_output(card := outputs.card_of(output)) as stream:
            stream.write(model_card(model, output.stem))
        options.say(f"Wrote the model card, {card}.")
    options.say(f"Wrote {output}: for {model.manifest.soil_state} soil, over {model.manifest.grid}.")
