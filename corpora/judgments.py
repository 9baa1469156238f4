"""The way in for a table of either kind: ratings, or comparisons. Its columns say which."""

from collections.abc import Iterator
from pathlib import Path

from corpora.comparisons_file import Comparisons, comparisons_from, tidy_comparisons
from corpora.config import StudyConfig
from corpora.errors import InputError
from corpora.names import column_key
from corpora.ratings_file import Ratings, ratings_from, tidy_rows
from corpora.records import Row
from corpora.sources import Columns, Description, describe, load_ratings
from corpora.tables import Table, read_table

Judgments = Ratings | Comparisons

_RATINGS, _COMPARISONS = ("item", "system"), ("item", "left", "right")


def read_judgments(path: Path, config: StudyConfig) -> Judgments:
    table = read_table(path, _RATINGS, _COMPARISONS)
    if not table:
        raise InputError("holds no ratings", path)
    return judgments_from(table, config)


def load_judgments(path: Path, columns: Columns | None, config: StudyConfig) -> Judgments:
    """As `read_judgments`, but a table of ratings may have any headings."""
    if holds_comparisons(describe([path])):
        return read_judgments(path, config)
    return load_ratings(path, columns, config.criteria)


def holds_comparisons(found: Description) -> bool:
    return set(_COMPARISONS) <= set(map(column_key, found.columns))


def judgments_from(table: Table, config: StudyConfig) -> Judgments:
    pairwise = set(_COMPARISONS) <= set(table.columns)
    return (comparisons_from if pairwise else ratings_from)(table, config.criteria)


def tidy_judgments(judgments: Judgments) -> Iterator[Row]:
    return tidy_rows(judgments) if isinstance(judgments, Ratings) else tidy_comparisons(judgments)


def replies_in(judgments: Judgments) -> set[tuple[str, str]]:
    """The item and the system of every reply that was judged."""
    sides = (
        [judgments.system] if isinstance(judgments, Ratings) else [judgments.left, judgments.right]
    )
    return {reply for side in sides for reply in zip(judgments.item, side, strict=True)}
