"""Gathers what a study's report is computed from. Apart, because it imports SciPy."""

from dataclasses import replace

from annotation.models import Study
from annotation.queries.studies import config_of, ratings_table, reply_scores, scored_metrics
from corpora.judgments import judgments_from
from metrics.statistics.build import Evidence


def evidence_of(study: Study) -> Evidence:
    config, scores = config_of(study), reply_scores(study)
    return Evidence(
        ratings=replace(judgments_from(ratings_table(study), config), simulated=study.simulated),
        config=config,
        scores=scores,
        from_study=not study.imported,
        metrics=scored_metrics(study),
        provenance=dict(study.systems.values_list("name", "provenance")),
    )
