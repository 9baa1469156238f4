"""Writes the reference pages from the commands and the API: `python -m docs.reference`."""

import os
import re
from argparse import SUPPRESS, Action
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import django
from django.core.management import load_command_class
from django.utils.html import strip_tags

from rejoinder.cli import USAGE

_MADE = "<!-- Written by `python -m docs.reference`. Change the code, not this page. -->"
_COMMANDS = """\
`rejoinder X` and `python manage.py X` are the same, and `rejoinder X --help` prints what is \
below. Results go to standard output, or to `-o FILE`, whose suffix then sets the format. Messages \
go to standard error. A command that needs the database migrates it first.

The commands that train, generate or simulate are jobs. With `REDIS_URL` set they wait for a \
Celery worker; without it they run in the command's own process. Ctrl-C cancels them.

Django's commands work too, such as `rejoinder changepassword NAME` and \
`rejoinder createsuperuser`."""


def commands_page() -> str:
    names = re.findall(r"^  (\w+)", USAGE, re.MULTILINE)
    index = ", ".join(f"[`{name}`](#{name})" for name in names)
    return _page("Commands", _COMMANDS, index, *(part for name in names for part in _command(name)))


def api_page() -> str:
    from annotation.api.reference import operations, shapes

    parts = ["Every operation of the [REST API](api.md). A field in bold is required."]
    for group, found in groupby(operations(), lambda operation: operation["group"]):
        rows = [
            [
                f"`{one['method']} {one['path'].removeprefix('/api/')}`",
                one["summary"],
                ", ".join(
                    [*(f"`?{name}`" for name, *_ in one["query"]), *filter(None, [one["body"]])]
                ),
                ", ".join(
                    f"{code} {kind}".strip() for code, kind in one["answers"] if code != "4XX"
                ),
            ]
            for one in found
        ]
        parts += [f"## {group.capitalize()}", _table(["call", "does", "takes", "answers"], rows)]
    fields = [
        [name, "; ".join(_field(*field) for field in own)] for name, own in shapes().items() if own
    ]
    return _page("API reference", *parts, "## Shapes", _table(["shape", "fields"], fields))


def _command(name: str) -> Iterator[str]:
    command = load_command_class("annotation", name)
    actions = command.create_parser("rejoinder", name)._actions
    hidden = {*command.suppressed_base_arguments, "--help"}
    shown = [
        a
        for a in actions
        if a.help != SUPPRESS and (a.choices or hidden.isdisjoint(a.option_strings))
    ]
    yield f"## {name}"
    yield command.help
    yield _table(["argument", "meaning"], [[_usage(a), (a.help or "") % vars(a)] for a in shown])


def _usage(action: Action) -> str:
    value = "|".join(action.choices) if action.choices else action.metavar or action.dest.upper()
    many = "…" * (action.nargs in ("*", "+"))
    words = [", ".join(action.option_strings), f"{value}{many}" * (action.nargs != 0)]
    return f"`{' '.join(filter(None, words))}`"


def _field(name: str, kind: str, required: bool, description: str) -> str:
    label = f"**`{name}`**" if required else f"`{name}`"
    return f"{label} {kind}" + (f" ({description})" if description else "")


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([strip_tags(cell).replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _page(title: str, *parts: str) -> str:
    return "\n\n".join([f"# {title}", _MADE, *parts]) + "\n"


PAGES = {"commands.md": commands_page, "api-reference.md": api_page}

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "rejoinder.settings"
    django.setup()
    for file, write in PAGES.items():
        Path(__file__).with_name(file).write_text(write(), encoding="utf-8")
