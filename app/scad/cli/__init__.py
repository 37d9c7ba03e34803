"""The `scad` command. A subcommand is imported when it is asked for."""

import importlib
from typing import Any

import click

from scad.errors import ScadError

COMMANDS = (
    "fit",
    "serve",
    "gateway",
    "score",
    "review",
    "inspect",
    "calibrate",
    "attack",
    "evaluate",
    "finetune",
)

_EXTRAS = {
    **dict.fromkeys(("onnxruntime", "faiss"), "the `cpu` or the `gpu` extra"),
    **dict.fromkeys(
        (
            "huggingface_hub",
            "lemminflect",
            "onnx",
            "optimum",
            "platformdirs",
            "sklearn",
            "torch",
            "transformers",
            "vaderSentiment",
            "wordfreq",
        ),
        "the `fit` extra",
    ),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"scad.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `scad score … | head` expects
        except (ScadError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            if error.name not in _EXTRAS:
                raise
            raise click.ClickException(
                f"{error.name} is not installed: install scad-guard with {_EXTRAS[error.name]}"
            ) from error


@click.group(cls=_Commands, context_settings={"show_default": True, "max_content_width": 100})
@click.version_option(package_name="scad-guard")
def main() -> None:
    """Reject texts crafted to fool a text classifier."""
