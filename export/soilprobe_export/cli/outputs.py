"""Files that commands write. Each replaces nothing but its own earlier output."""

import re
from collections.abc import Iterable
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
    rb"(?s)<!doctype html>.*?<title>(Model card: |Recipes and methods|Linear models of )",
)
PREDICTIONS = Output("earlier predictions", ".csv", rb'id,(("?)([^\n]+?)\2,\2\3_low\2,\2\3_high\2,)+flags\n')
COMPARISON = Output("an earlier comparison", ".csv", rb"target,preprocess,method,rank,.*,note\n")
SWEEP = Output("an earlier sweep", ".csv", rb"target,method,interval_nm,.*,best_rmsecv\n")
DEMO = Output("an earlier demo", ".csv", rb"core,top_cm,bottom_cm,source_id,.*_lab\"?\n")


def selection(group: str | None) -> Output:
    """With any other column it has become a lab sheet."""
    header = f"id,{group}" if group and group != "id" else "id"
    return Output("an earlier selection", ".csv", re.escape(f"{header}\n".encode()))
