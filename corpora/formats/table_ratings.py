"""Ratings collected elsewhere, under whatever headings they were given."""

from collections.abc import Sequence
from pathlib import Path

from corpora.errors import InputError
from corpora.files import sources_in
from corpora.formats.table import OpenTable, tables_in
from corpora.limits import MAX_NAME
from corpora.merging import made_id
from corpora.names import column_key
from corpora.ratings_file import Ratings, ratings_from
from corpora.reading import Columns
from corpora.rubric import Criterion
from corpora.tables import table_of

# What each of `Columns` is called in a ratings table, where `reply` is an id.
_KEYS = {
    "item": "item",
    "system": "system",
    "annotator": "annotator",
    "dialogue": "dialogue",
    "reply": "text",
}


def load_ratings(
    path: Path, columns: Columns | None = None, rubric: Sequence[Criterion] = ()
) -> Ratings:
    """A context may stand for its item; one that is too long for an id is given one."""
    tables = [OpenTable(sheet) for source in sources_in(path) for sheet in tables_in(source)]
    tables = [table for table in tables if table.guess().kind == "ratings"] or tables
    if len(tables) != 1:
        raise InputError(f"holds {len(tables)} tables; it should hold one of ratings", path)
    [found] = tables
    chosen = found.checked(columns or found.sure(found.guess("ratings")))
    item = chosen.item or chosen.context
    if not (item and chosen.system):
        raise InputError("choose the columns that name the item and the system", path)
    roles = chosen.model_dump() | {"item": item}
    if roles["reply"] and column_key(roles["reply"]) == "reply":
        roles["reply"] = None
    pairs = [(roles[role], key) for role, key in _KEYS.items() if roles[role]]
    if len(renamed := dict(pairs)) < len(pairs):
        raise InputError("one column is chosen for two things", path)
    keys = [
        renamed.get(heading) or ("" if key in renamed.values() else key)
        for heading, key in zip(found.sheet.header, map(column_key, found.written), strict=True)
    ]
    table = table_of(found.sheet, keys)
    if not table:
        raise InputError("holds no ratings", path)
    table.cells["item"] = table.read("item", _as_an_id)
    return ratings_from(table, rubric)


def _as_an_id(text: str) -> str:
    return made_id([text]) if len(text := text.strip()) > MAX_NAME or "\n" in text else text
