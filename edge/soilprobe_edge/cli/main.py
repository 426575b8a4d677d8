"""Finds commands lazily, and turns errors into one line."""

import atexit
import errno
import gc
import os
import re
from pkgutil import resolve_name
from typing import Any

import click

from soilprobe_edge.cli.repeats import refuse_lost_values
from soilprobe_edge.errors import SoilprobeError

PROBE_COMMANDS = {
    "amend": "soilprobe_edge.cli.corrections:amend",
    "answer": "soilprobe_edge.cli.answer:answer",
    "bags": "soilprobe_edge.cli.corrections:bags",
    "doctor": "soilprobe_edge.cli.doctor:doctor",
    "history": "soilprobe_edge.cli.corrections:history",
    "models": "soilprobe_edge.cli.models:models",
    "recover": "soilprobe_edge.cli.recover:recover",
    "rescore": "soilprobe_edge.cli.rescore:rescore",
    "results": "soilprobe_edge.cli.results:results",
    "scan": "soilprobe_edge.cli.scan:scan",
    "serve": "soilprobe_edge.cli.serve:serve",
    "spare": "soilprobe_edge.cli.corrections:spare",
    "surveys": "soilprobe_edge.cli.surveys:surveys",
}


def _host_commands() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group="soilprobe.commands")}


_KEYWORD = re.compile(r"`([a-z_]+?)(?:_of)?(?:=([^`]+))?`")


def with_flags(message: str) -> str:
    """Messages from below the commands name Python's keywords. This turns `units={'clay': '%'}` into its flag."""
    context = click.get_current_context().find_root()

    def as_flag(keyword: re.Match[str]) -> str:
        # A remedy may be another command's option, as when `predict` says how to train.
        names = [context.invoked_subcommand or "", *main.list_commands(context)]
        commands = filter(None, (main.get_command(context, name) for name in names))
        leaves = (
            leaf for command in commands for leaf in getattr(command, "commands", {"": command}).values()
        )
        options = (one for leaf in leaves for one in leaf.params if isinstance(one, click.Option))
        if (option := next((one for one in options if one.name == keyword[1]), None)) is None:
            return keyword[0]
        value = re.sub(r"^\{(.+?): (.+)\}$", r"\1=\2", keyword[2] or "")
        unquoted = re.sub(r"'([\w%./+-]+)'", r"\1", value)
        return f"{option.opts[-1]} {unquoted}".strip()

    return _KEYWORD.sub(as_flag, message)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(PROBE_COMMANDS | _host_commands())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        location = PROBE_COMMANDS.get(cmd_name) or _host_commands().get(cmd_name)
        return resolve_name(location) if location else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, words = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            ctx.invoked_subcommand = name
            refuse_lost_values(command, words, ctx)
        return name, command, words

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            command = error.ctx.command_path if error.ctx else f"{ctx.command_path} {ctx.invoked_subcommand}"
            # Without a context, click leaves out its three lines of usage.
            message = " ".join(error.format_message().split())
            raise click.UsageError(f"{message} See `{command} --help`.") from error
        except SoilprobeError as error:
            raise click.ClickException(with_flags(" ".join(str(error).splitlines()))) from error
        except ModuleNotFoundError as error:
            raise click.ClickException(
                f"this command needs {error.name}, which comes with the host extra: "
                "run `pip install '.[host]'` in the soilprobe folder"
            ) from error
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise  # click ends quietly when a reader such as `head` has had enough.
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(
                f"{place}{error.strerror or error}; check the path, its permissions and the free space"
            ) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="soilprobe")
def main() -> None:
    """Train soil models from vis-NIR spectra, and run them on a handheld probe."""
    # Otherwise OpenBLAS's idle threads spin after each call, on cores that our own jobs and the page need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # Importing the host's libraries makes many lasting objects, which the collector would go over again and again.
    if click.get_current_context().invoked_subcommand not in PROBE_COMMANDS:
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
