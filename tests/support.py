"""Helpers that tests of several packages share."""

import csv
import io

import pytest
from click.testing import CliRunner

from soilprobe_edge.cli.main import main


def require(available, reason):
    """Skip for want of an outside resource, with the reason."""
    if not available:
        pytest.skip(reason)


def invoke(*arguments, **options):
    """Run the command in this process. An exception that would be a traceback fails the test."""
    return CliRunner().invoke(main, [str(word) for word in arguments], catch_exceptions=False, **options)


def run(*arguments, **options):
    result = invoke(*arguments, **options)
    assert result.exit_code == 0, result.output
    return result


def refusal(*arguments, **options):
    """The one line with which the command refuses."""
    result = invoke(*arguments, **options)
    assert result.exit_code != 0, result.output
    assert result.stdout == ""
    last_line = result.stderr.splitlines()[-1]
    assert last_line.startswith("Error: "), result.stderr
    return last_line


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))
