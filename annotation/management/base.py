"""What every command shares: migrating, plain errors, and where results go."""

import io
import os
import shutil
import sys
from argparse import ArgumentTypeError
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import IO, Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import OperationalError
from pydantic import BaseModel

from annotation.storage.migrating import migrate_if_needed
from corpora.errors import InputError, Model, validated


class RejoinderCommand(BaseCommand):
    requires_system_checks = ()
    suppressed_base_arguments = {  # noqa: RUF012 - Django's own attribute
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }
    needs_database = True

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            if self.needs_database:
                migrate_if_needed()
            return super().execute(*args, **options)
        except (InputError, OperationalError) as error:
            prefix = "the database cannot be used: " if isinstance(error, OperationalError) else ""
            raise CommandError(prefix + str(error).strip()) from error

    def run_from_argv(self, argv: list[str]) -> None:
        try:
            super().run_from_argv(argv)
        except KeyboardInterrupt:
            sys.exit(130)
        except BrokenPipeError:  # As under `| head`.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(141)

    def say(self, message: str) -> None:
        self.stderr.write(message, style_func=str)

    def deliver(self, result: str | bytes, output: Path | None) -> None:
        data = result.encode() if isinstance(result, str) else result
        self.deliver_file(io.BytesIO(data), output, is_text=isinstance(result, str))

    def deliver_file(self, file: IO[bytes], output: Path | None, *, is_text: bool) -> None:
        if output is not None:
            try:
                with output.open("wb") as copy:
                    shutil.copyfileobj(file, copy)
            except OSError as error:
                raise InputError(f"cannot be written: {error.strerror}", output) from error
        elif not is_text and self.stdout.isatty():
            raise InputError("this format is not text; give --output FILE, or redirect it")
        else:
            self.stdout.flush()
            shutil.copyfileobj(file, self.stdout.buffer)
            self.stdout.flush()


def add_output(parser: CommandParser) -> None:
    parser.add_argument(
        "-o", "--output", type=writable, metavar="FILE", help="write here, not to standard output"
    )


def add_fields(
    parser: CommandParser, model: type[BaseModel], leave_out: Collection[str] = ()
) -> None:
    """An option for each field. The model checks the values, so that the rules stand once."""
    for name, field in model.model_fields.items():
        if name in leave_out:
            continue
        default = "" if field.default in (None, "") else f" (default: {field.default})"
        parser.add_argument("--" + name.replace("_", "-"), help=f"{field.description}{default}")


def from_fields(model: type[Model], options: dict[str, Any]) -> Model:
    given = {name: options[name] for name in model.model_fields if options.get(name) is not None}
    return validated(model, given)


def format_of(options: dict[str, Any], formats: Sequence[str]) -> str:
    """`--format`, or else the output file's suffix, or else the first of `formats`."""
    suffix = options["output"].suffix[1:].lower() if options["output"] else ""
    return str(options["format"] or (suffix if suffix in formats else formats[0]))


def whole_number(low: int, high: int = 10**6) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and low <= int(text) <= high):
            raise ArgumentTypeError(f"should be a whole number from {low} to {high:,}")
        return int(text)

    return parse


def writable(text: str) -> Path:
    # Checked before the work starts, which may take hours.
    if not Path(text).parent.is_dir() or Path(text).is_dir():
        raise ArgumentTypeError(f"{text} should be a file in a folder that exists")
    return Path(text)
