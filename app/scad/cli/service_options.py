"""The options that `scad serve` and `scad gateway` share. Each is also an environment variable."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from scad.cli.options import FILE, Number, artifact_argument, device_option, threads_option
from scad.service.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])

COUNT = click.IntRange(min=1)
PORT = click.IntRange(0, 65535)
SECONDS = Number(min=0, min_open=True)
_CREDENTIALS = ("authorization", "proxy-authorization", "cookie", "x-api-key", "api-key")
_OUTPUT = click.Path(dir_okay=False, path_type=Path)


def option(flag: str, meaning: str, *names: str, **details: Any) -> Callable[[F], F]:
    """`--max-texts` is also `SCAD_MAX_TEXTS`."""
    variable = f"SCAD_{_field(flag).upper()}"
    return click.option(flag, *names, help=meaning, envvar=variable, show_envvar=True, **details)


def _field(flag: str) -> str:
    return flag.partition("/")[0].removeprefix("--").replace("-", "_")


def _setting(flag: str, meaning: str, **details: Any) -> Callable[[F], F]:
    return option(flag, meaning, default=getattr(Settings, _field(flag)), **details)


def _check_caller_header(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    if name is not None and not re.fullmatch(r"[\w.-]+", name, re.ASCII):
        raise click.BadParameter("give a header's name, such as X-Caller")
    if name and name.lower() in _CREDENTIALS:
        raise click.BadParameter("a caller's name is logged, so for keys use --client-key-file")
    return name


def service_options(command: F) -> F:
    options: list[Callable[[F], F]] = [
        artifact_argument,
        _setting("--host", "The address to listen on."),
        _setting("--port", "0 takes any free port.", type=PORT),
        device_option,
        threads_option,
        _setting(
            "--workers",
            "Processes that score; 0 scores in the server's own.  "
            "[default: 0 on a CPU, and on CUDA one for two cores]",
            type=click.IntRange(min=0),
        ),
        _setting("--mode-file", "Holds the mode, in place of --mode; read on SIGHUP.", type=FILE),
        _setting(
            "--policy-file",
            "A mode for each caller, and texts that are always accepted; read on SIGHUP.",
            type=FILE,
        ),
        _setting(
            "--api-key-file",
            "One key a line; read on SIGHUP. SCAD_API_KEYS may hold keys too.",
            type=FILE,
        ),
        _setting(
            "--client-key-file",
            "A name and a key on each line; read on SIGHUP. They open /predict only.",
            type=FILE,
        ),
        _setting("--no-auth", "Score for anyone, even off loopback.", is_flag=True),
        _setting(
            "--caller-header",
            "The header, set by a trusted proxy, that names the caller.",
            metavar="NAME",
            callback=_check_caller_header,
        ),
        _setting("--no-memory", "Judge each text alone, and so stop no search.", is_flag=True),
        _setting(
            "--memory-url",
            "Share the memory in Valkey or Redis. Needs SCAD_MEMORY_SECRET.",
            metavar="URL",
        ),
        _setting("--nest-single", "/predict answers one text with a list of lists.", is_flag=True),
        _setting("--max-texts", "Texts in a request.", type=COUNT),
        _setting("--max-text-chars", "Characters in a text.", type=COUNT),
        _setting("--max-body-bytes", "Bytes in a body.", type=COUNT),
        _setting("--max-queue-requests", "Requests waiting to be scored.", type=COUNT),
        _setting("--max-queue-chars", "Characters waiting to be scored.", type=COUNT),
        _setting("--request-timeout", "Seconds to score a request.", type=SECONDS),
        _setting("--body-timeout", "Seconds to send a request's head, or its body.", type=SECONDS),
        _setting(
            "--drain-delay",
            "Seconds to go on serving, unready, after SIGTERM.",
            type=Number(min=0),
        ),
        _setting(
            "--drain-timeout", "Seconds to finish accepted requests after that.", type=SECONDS
        ),
        _setting(
            "--log-level",
            "The least level that is logged.",
            type=click.Choice(["debug", "info", "warning", "error"]),
        ),
        _setting("--access-log/--no-access-log", "Log every request, not only failed ones."),
        _setting("--rejected-file", "Append rejected texts here, for review.", type=_OUTPUT),
        _setting("--sample-file", "Append a random sample here, to recalibrate.", type=_OUTPUT),
        _setting("--sample-rate", "The share of texts sampled.", type=Number(0, 1, min_open=True)),
        _setting("--max-file-bytes", "The size at which each file stops growing.", type=COUNT),
    ]
    for decorate in reversed(options):
        command = decorate(command)
    return command
