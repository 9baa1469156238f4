"""Gathers what a study's metrics are computed from."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from annotation.models import Corpus, MetricChoices, Study, UsrModel
from annotation.queries.studies import config_of, items_of, ratings_table
from corpora.errors import InputError, validated
from corpora.judgments import judgments_from
from corpora.multiwoz.files import CorpusFiles, dialogue_id
from metrics.automatic import needs
from metrics.automatic.base import Inputs
from metrics.automatic.options import MetricOptions
from metrics.automatic.registry import entry_of
from metrics.automatic.usr.data import overall_ratings


def inputs_of(study: Study, names: Sequence[str], given: dict[str, Any] | None = None) -> Inputs:
    """`given` goes over the options that the study has been scored with."""
    stored = MetricChoices.objects.filter(study=study).values_list("options", flat=True).first()
    chosen, items = (stored or {}) | (given or {}), items_of(study)
    if not chosen.get("corpus") and any(needs.CORPUS in entry_of(name).needs for name in names):
        dialogues = {dialogue_id(item.id).rpartition("-")[0] for item in items}
        chosen["corpus"] = _corpus_holding(dialogues)
    return Inputs(
        items,
        with_usr_folder(validated(MetricOptions, chosen)),
        study.criteria,
        lambda: overall_ratings(judgments_from(ratings_table(study), config_of(study))),
    )


def with_usr_folder(options: MetricOptions) -> MetricOptions:
    """A USR model is chosen by its name or its folder. The default is the newest."""
    models = UsrModel.objects.order_by("-pk")
    model = (models.filter(name=options.usr_model) if options.usr_model else models).first()
    return options.model_copy(update={"usr_model": str(model.path)}) if model else options


def _corpus_holding(dialogues: Collection[str]) -> Path | None:
    for corpus in Corpus.objects.order_by("-pk"):
        try:
            files = CorpusFiles(corpus.path)
            if any(files.dialogues(split)[1].keys() & dialogues for split in files.splits[::-1]):
                return corpus.path
        except InputError:  # Not MultiWOZ.
            continue
    return None
