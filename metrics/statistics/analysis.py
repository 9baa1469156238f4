"""What the analyses of ratings and of comparisons have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from corpora.config import StudyConfig
from corpora.errors import InputError
from corpora.items import Role
from metrics.statistics.arrays import Bools, Ints
from metrics.statistics.report import Adaptation, AnnotatorReport, Counts, CriterionReport, Tally


@dataclass(frozen=True)
class Analysis:
    criteria: dict[str, CriterionReport]
    annotators: dict[str, AnnotatorReport]
    roles: dict[str, Role]
    counts: Counts
    notes: list[str]  # those particular to its kind of table
    live: bool = False
    adaptive: Adaptation | None = None
    faults: dict[str, dict[str, Tally]] = field(default_factory=dict)


def roles_of(
    systems: Sequence[str], in_table: Mapping[str, Role], config: StudyConfig
) -> dict[str, Role]:
    return {name: config.systems.get(name) or in_table.get(name, "model") for name in systems}


def kept_rows(
    annotator: Ints, reports: Mapping[str, AnnotatorReport], config: StudyConfig
) -> Bools:
    """Those that no rule leaves out. `reports` are in the order of the annotators' codes."""
    if len(annotator) and not reports and config.exclude.model_dump(exclude_none=True):
        raise InputError("the exclusion rules need an `annotator` column in the ratings")
    left_out = [code for code, found in enumerate(reports.values()) if found.excluded_by]
    return ~np.isin(annotator, left_out)


def distinct(codes: Ints) -> int:
    return int(np.count_nonzero(np.bincount(codes)))
