"""A study's tables as files."""

import codecs
import csv
import io
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import IO

from pydantic_core import to_json

from annotation.models import Study, Turn
from annotation.queries.annotators import Standing, annotators_of, standings
from annotation.queries.items import remarked_pages
from annotation.queries.studies import rating_rows, reply_scores
from annotation.reports.sheets import write_workbook
from corpora.ratings_file import ReplyScores
from corpora.records import Row
from corpora.tables import FORMULA_START

TABLES = ("ratings", "scores", "annotators", "remarks", "chats")
TABLE_FORMATS = ("jsonl", "csv", "xlsx")


def study_table(study: Study, table: str, kind: str, address: str | None = None) -> IO[bytes]:
    """With the site's `address`, the annotators come with their links and Prolific ids."""
    if table == "scores":
        return io.BytesIO(score_table(reply_scores(study), kind, simulated=study.simulated))
    if table == "annotators":
        return table_file(*_annotators(study, address), kind, table)
    tables = {"ratings": rating_rows, "remarks": _remarks, "chats": _chats}
    return table_file(*tables[table](study), kind, table)


def _annotators(study: Study, address: str | None) -> tuple[list[str], Iterable[Row]]:
    hidden = ("background", *(() if address else ("link", "prolific_id")))
    columns = [name for name in Standing.model_fields if name not in hidden]
    # Someone who withdrew may still have to be paid, so only that list has them.
    people = annotators_of(study) if address else annotators_of(study).filter(withdrawn_at=None)
    rows = [
        standing.model_dump(mode="json") | {f"Q: {q}": a for q, a in standing.background.items()}
        for standing in standings(people, address)
    ]
    asked = dict.fromkeys(name for row in rows for name in row if name.startswith("Q: "))
    return [*columns, *asked], rows


def _remarks(study: Study) -> tuple[list[str], Iterable[Row]]:
    """Skipped pages have no ratings, so their reasons are only here."""
    found = remarked_pages().filter(annotator__study=study).order_by("item__number", "pk")
    columns = ["item", "annotator", "status", "flagged", "comment"]
    rows = found.values_list("item__name", "annotator__pseudonym", *columns[2:])
    return columns, (dict(zip(columns, row, strict=True)) for row in rows)


def _chats(study: Study) -> tuple[list[str], Iterable[Row]]:
    """A row for each reply. `kept` is false for one that the chat did not go on from."""
    turns = Turn.objects.filter(page__annotator__study=study, page__annotator__withdrawn_at=None)
    names = dict(study.systems.values_list("pk", "name"))
    ordered = turns.select_related("page__annotator", "page__item").order_by(
        "page", "chat", "number"
    )
    rows = [
        {
            "dialogue": f"{turn.page.item.name}/{turn.page_id}",
            "annotator": turn.page.annotator.pseudonym,
            "status": turn.page.status,
            "chat": turn.chat + 1,
            "step": turn.number,
            "message": turn.message,
            "system": names[system],
            "reply": turn.replies[place] if turn.replies else None,
            "kept": place == turn.kept,
        }
        for turn in ordered
        for place, system in enumerate(turn.systems)
    ]
    return list(rows[0]) if rows else ["dialogue"], rows


def score_table(scores: ReplyScores, kind: str, *, simulated: bool = False) -> bytes:
    marker = {"simulated": True} if simulated else {}
    rows = (
        {"item": item, "system": system, **marker}
        | {metric: values.get((item, system)) for metric, values in scores.items()}
        for item, system in dict.fromkeys(chain.from_iterable(scores.values()))
    )
    return table_bytes(["item", "system", *scores, *marker], rows, kind, "scores")


def table_bytes(columns: Sequence[str], rows: Iterable[Row], kind: str, name: str) -> bytes:
    with table_file(columns, rows, kind, name) as file:
        return file.read()


def table_file(columns: Sequence[str], rows: Iterable[Row], kind: str, name: str) -> IO[bytes]:
    """Rows stream into a temporary file, which is returned at its start.

    Sending them straight on would save little, and a failure half-way would look like the end.
    """
    file, start = TemporaryFile(), 0  # noqa: SIM115 - The caller closes it.
    cells = (list(map(row.get, columns)) for row in rows)
    if kind == "xlsx":
        write_workbook(file, {name: chain([columns], cells)})
    elif kind == "jsonl":
        for row in rows:
            file.write(to_json(dict(zip(columns, map(row.get, columns), strict=True))) + b"\n")
    else:
        # Excel garbles accents without a byte-order mark, which scripts would rather not have.
        start, lines = file.write(codecs.BOM_UTF8), chain([columns], cells)
        while part := [list(map(_inert, row)) for row in islice(lines, 1000)]:
            text = io.StringIO()
            csv.writer(text).writerows(part)
            file.write(data := text.getvalue().encode())
            start *= data.isascii()
    file.seek(start)
    return file


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and FORMULA_START.match(value) else value
