"""Evidence for a report, from files alone."""

from collections.abc import Sequence
from pathlib import Path

from corpora.config import StudyConfig
from corpora.errors import InputError
from corpora.judgments import read_judgments, replies_in
from corpora.ratings_file import read_scores
from metrics.statistics.build import Evidence


def read_evidence(
    ratings_file: Path,
    scores_file: Path | None = None,
    config: StudyConfig | None = None,
    references: Sequence[str] = (),
    controls: Sequence[str] = (),
) -> Evidence:
    config = config or StudyConfig()
    ratings = read_judgments(ratings_file, config)
    if both := set(references) & set(controls):
        raise InputError(f"{both.pop()} cannot be both a reference and a control")
    roles = {
        **config.systems,
        **dict.fromkeys(references, "reference"),
        **dict.fromkeys(controls, "control"),
    }
    rated = replies_in(ratings)
    systems = sorted({system for _, system in rated})
    if unknown := [name for name in roles if systems and name not in systems]:
        raise InputError(f"has no system {unknown[0]}, only {', '.join(systems)}", ratings_file)
    scores = read_scores(scores_file) if scores_file else {}
    for metric, values in scores.items():
        if rated and rated.isdisjoint(values):
            cause = f"no `{metric}` value has the item and system of a rated reply"
            raise InputError(cause, scores_file)
    update = {"systems": roles, "title": config.title or ratings_file.stem}
    return Evidence(ratings, config.model_copy(update=update), scores)
