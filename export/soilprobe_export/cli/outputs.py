"""Files that commands write. Each replaces nothing but its own earlier output."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from soilprobe_edge.files import require_writable

_HEAD_BYTES = 2**16
_DATA_SUFFIXES = {".csv", ".xlsx", ".xls", ".ods", ".gz", ".zip", ".parquet", ".rda", ".rds", ".sqlite"}


@dataclass(frozen=True)
class Output:
    name: str
    suffix: str
    beginning: bytes
    """A pattern that such a file starts with."""

    def require(self, path: Path, inputs: Iterable[Path] = ()) -> None:
        """Refuse now, before any long work, a path that cannot be written or that holds a user's own file."""
        require_writable(path)
        if path.is_file() and any(source.samefile(path) for source in inputs):
            raise click.UsageError(f"{path} is also an input: write to another file.")
        if path.suffix.lower() in _DATA_SUFFIXES - {self.suffix}:
            raise click.UsageError(f"{path} would not be what its name says: end it in {self.suffix}.")
        if path.is_file() and not self._is_earlier(path):
            raise click.UsageError(f"{path} is not {self.name}: choose another place, or delete it first.")

    def _is_earlier(self, path: Path) -> bool:
        if path.suffix == self.suffix == BUNDLE.suffix:
            return True  # Even if it is damaged.
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        return not head or bool(re.match(self.beginning, head))


BUNDLE = Output("a model", ".soilmodel", rb"(?s)PK.{28}manifest\.json")
PAGE = Output(
    "a page of ours",
    ".html",
    rb"(?s)<!doctype html>.*?<title>(Model card: |Evaluation of |Recipes and methods|Linear models of )",
)
_PLACES = rb"(,(core|field|survey|top_cm|bottom_cm|longitude|latitude|x|y))*"
_PREDICTED = rb'id,(("?)([^\n]+?)\2,\2\3_low\2,\2\3_high\2,)+flags' + _PLACES
_FOR_SURVEY = rb"(,[^,\n]+_lab)+,model(,(instrument|inclusion_probability|stratum|weight))*,units"
PREDICTIONS = Output("earlier predictions", ".csv", _PREDICTED + rb"\n")
VALUES = Output("earlier values", ".csv", _PREDICTED + _FOR_SURVEY + rb"\n")
SCORES = Output("earlier scores", ".csv", rb"model,target,subset,n,rmse,bias,r2,rpiq,coverage\n")
HELD_OUT = Output("earlier held-out predictions", ".csv", rb"id,target,held_out_as,lab,predicted,low,high\n")
COMPARISON = Output("an earlier comparison", ".csv", rb"target,preprocess,method,rank,.*,note\n")
SWEEP = Output("an earlier sweep", ".csv", rb"target,method,interval_nm,.*,best_rmsecv\n")
DEMO = Output("an earlier demo", ".csv", rb"core,top_cm,bottom_cm,source_id,.*_lab\"?\n")


def require_model_first(model: Path, files: Sequence[Path]) -> None:
    if model.suffix != BUNDLE.suffix and files[-1].suffix == BUNDLE.suffix:
        raise click.UsageError(f"the model comes first: put {files[-1]} before the spectra.")


def of_a_model(bundle: Path, held_out: Path | None) -> list[tuple[Output, Path | None]]:
    """The card is written only beside a bundle that is an ordinary file."""
    card = card_of(bundle)
    return [(BUNDLE, bundle), (PAGE, card if card.exists() else None), (HELD_OUT, held_out)]


def card_of(bundle: Path) -> Path:
    return bundle.with_suffix(".card.html")


def require_all(wanted: Sequence[tuple[Output, Path | None]], inputs: Sequence[Path]) -> None:
    paths = [path.resolve() for _, path in wanted if path]
    if twice := [path for path in paths if paths.count(path) > 1]:
        raise click.UsageError(f"{twice[0]} is named for two outputs: give each a file of its own.")
    for output, path in wanted:
        if path:
            output.require(path, inputs)
