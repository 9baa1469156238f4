"""A study's tables as files."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import IO

import orjson

from annotation.models import Study, Turn
from annotation.queries.annotators import Standing, annotators_of, standings
from annotation.queries.search import remarked_pages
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
    columns += asked
    return columns, ({name: row.get(name) for name in columns} for row in rows)


def _remarks(study: Study) -> tuple[list[str], Iterable[Row]]:
    """Skipped pages have no ratings, so their reasons are only here."""
    found = remarked_pages(study).order_by("item__number", "pk")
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
        {"item": item, "system": system}
        | {metric: values.get((item, system)) for metric, values in scores.items()}
        | marker
        for item, system in dict.fromkeys(chain.from_iterable(scores.values()))
    )
    with table_file(["item", "system", *scores, *marker], rows, kind, "scores") as file:
        return file.read()


def table_file(columns: Sequence[str], rows: Iterable[Row], kind: str, name: str) -> IO[bytes]:
    """Rows stream into a temporary file, which is returned at its start.

    Sending them straight on would save little, and a failure half-way would look like the end.
    """
    if kind == "jsonl":
        return spooled(_json_lines(columns, rows))
    lines = chain([columns], (list(map(row.get, columns)) for row in rows))
    file, start = TemporaryFile(), 0  # noqa: SIM115 - The caller closes it.
    if kind == "xlsx":
        write_workbook(file, {name: lines})
    else:
        # Excel garbles accents without a byte-order mark, which scripts would rather not have.
        start = file.write(codecs.BOM_UTF8)
        while part := [list(map(_inert, row)) for row in islice(lines, 1000)]:
            text = io.StringIO()
            csv.writer(text).writerows(part)
            file.write(data := text.getvalue().encode())
            start *= data.isascii()
    file.seek(start)
    return file


def spooled(pieces: Iterable[bytes]) -> IO[bytes]:
    file = TemporaryFile(buffering=1024**2)  # noqa: SIM115 - The caller closes it.
    file.writelines(pieces)
    file.seek(0)
    return file


def _json_lines(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[bytes]:
    """A row has no key but the columns."""
    for row in rows:
        whole = row if len(row) == len(columns) else {name: row.get(name) for name in columns}
        yield orjson.dumps(whole, option=orjson.OPT_APPEND_NEWLINE)


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and FORMULA_START.match(value) else value
