"""Options that are given twice. click would keep the last value and drop the others without a word."""

from copy import copy

import click


def refuse_lost_values(command: click.Command, words: list[str], parent: click.Context) -> None:
    """Refuse two values for an option that takes one, or for one key of an option that repeats as KEY=VALUE."""
    if isinstance(command, click.Group):
        if words and (inner := command.get_command(parent, words[0])):
            refuse_lost_values(inner, words[1:], parent)
        return
    takes_value = {
        one.name: one for one in command.params if isinstance(one, click.Option) and not one.is_flag
    }
    collecting = [copy(parameter) for parameter in command.params]
    for parameter in collecting:
        parameter.multiple = parameter.name in takes_value
    lenient = click.Command(command.name, params=collecting)
    given, _, _ = lenient.make_parser(click.Context(lenient, resilient_parsing=True)).parse_args(list(words))
    for name, option in takes_value.items():
        values, first_for = given.get(name or ""), dict[object, object]()
        for value in values if isinstance(values, list) else ():
            key = _key(option, value)
            if (first := first_for.setdefault(key, value)) != value:
                raise click.UsageError(
                    f"{option.opts[-1]} is given as both {first!r} and {value!r}: give one of them."
                )


def _key(option: click.Option, value: object) -> object:
    """What two values of an option may not share."""
    if not option.multiple:
        return None
    is_keyed = "=" in f"{option.metavar}" and isinstance(value, str) and "=" in value
    return str(value).rpartition("=")[0].strip().casefold() if is_keyed else value
