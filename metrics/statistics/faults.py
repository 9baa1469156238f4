"""How often annotators tagged each system's replies with each fault."""

from collections import Counter
from collections.abc import Sequence

from corpora.briefing import TAG_SEPARATOR
from corpora.ratings_file import Ratings
from metrics.statistics.arrays import Bools
from metrics.statistics.report import Tally


def fault_counts(
    ratings: Ratings, kept: Bools, known: Sequence[str]
) -> dict[str, dict[str, Tally]]:
    """By tag, then system. A reply that two systems wrote counts for both, as its ratings do."""
    if ratings.tags is None:
        return {}
    rows = [
        (s, cell) for s, cell, keep in zip(ratings.system, ratings.tags, kept, strict=True) if keep
    ]
    judged = Counter(system for system, _ in rows)
    tagged = Counter(
        (tag, system)
        for system, cell in rows
        for tag in {part.strip() for part in cell.split(TAG_SEPARATOR)} - {""}
    )
    return {
        tag: {system: Tally(count=tagged[tag, system], n=n) for system, n in sorted(judged.items())}
        for tag in dict.fromkeys([*known, *sorted(tag for tag, _ in tagged)])
    }
