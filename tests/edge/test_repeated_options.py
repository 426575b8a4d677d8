"""No command drops a value because its option was given twice."""

import click
import pytest

from soilprobe_edge.cli.main import main
from tests.support import refusal, run


def leaves(group, words=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from leaves(command, (*words, name))
        else:
            yield (*words, name), command


def test_every_option_that_takes_one_value_refuses_two():
    tried = 0
    for words, command in leaves(main):
        for option in command.params:
            if isinstance(option, click.Option) and not (option.multiple or option.is_flag):
                line = refusal(
                    *words, option.opts[0], *"1" * option.nargs, option.opts[-1], *"2" * option.nargs
                )
                assert f"{option.opts[-1]} is given as both" in line
                tried += 1
    assert tried > 100


@pytest.mark.parametrize(
    "words",
    [
        "train --unit c=% --unit C=g/kg",
        "predict --role core=a --role core=b",
        "lab add --rename a=b --rename a=c",
    ],
)
def test_so_does_one_key_of_an_option_that_repeats(words):
    assert "is given as both" in refusal(*words.split())


def test_the_same_value_twice_loses_nothing(tmp_path):
    assert "No model" in run("models", "list", "--data", tmp_path, "--data", tmp_path).stderr
