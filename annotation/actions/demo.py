"""The demo: one study to rate, and a copy with simulated ratings. docs/demo.md describes both."""

import json
from pathlib import Path

import numpy as np
from django.db import transaction

from annotation.actions import pages
from annotation.actions.annotators import invite
from annotation.actions.creating import create_study
from annotation.actions.reports import request_report
from annotation.actions.scores import request_scores, save_finished
from annotation.actions.studies import set_state
from annotation.models import Annotator, Page, Study
from annotation.protocols.answers import reply_key
from corpora.config import StudyConfig, with_design
from corpora.config_file import read_config
from corpora.errors import InputError
from corpora.items_file import read_items
from corpora.ratings_file import read_scores
from metrics.statistics.simulation import EFFECTS, Layout, Model

FOLDER = Path(__file__).parent.parent / "demo"
LIVE, SIMULATED = "demo", "demo-simulated"

_ANNOTATORS = 9
# Made-up qualities, chosen only so that the report has something to show.
_QUALITY = {"greedy": 0.8, "sampling": 0.2, "original": 1.0, "control": -0.9}


@transaction.atomic
def install_demo() -> Annotator:
    """Add whichever demo study is absent. Returns an annotator who still has pages to rate."""
    config = read_config(FOLDER / "study.toml")
    if not Study.objects.filter(name=SIMULATED).exists():
        # Three ratings an item, so that the report has agreement to show.
        thicker = with_design(config, {"overlap": 3, "quota": 10})
        titled = thicker.model_copy(update={"title": f"{config.title}, with simulated ratings"})
        study = _create(SIMULATED, titled, simulated=True)
        _simulate(study)
        set_state(study, Study.State.CLOSED)
        request_report(study)
    study = Study.objects.filter(name=LIVE).first() or _create(LIVE, config, simulated=False)
    if study.title != config.title:
        raise InputError(
            f"a study of your own is named {LIVE}; give the demo another REJOINDER_HOME"
        )
    usable = study.annotators.filter(revoked_at=None, excluded_at=None, withdrawn_at=None)
    return usable.filter(pages_opened__lt=study.quota or 0).first() or invite(study, 1)[0]


def _create(name: str, config: StudyConfig, *, simulated: bool) -> Study:
    study = create_study(name, [read_items(FOLDER / "items.jsonl")], config, simulated=simulated)
    # BERTScore needs torch and a 1.4 GB model, so the demo ships what `rejoinder score` gave.
    signature = json.loads((FOLDER / "bertscore.json").read_text(encoding="utf-8"))["signature"]
    save_finished(
        study, "bertscore", signature, read_scores(FOLDER / "bertscore.jsonl")["bertscore"]
    )
    request_scores(study, study.metrics)
    return study


def _simulate(study: Study) -> None:
    """Rate through the same actions as a person's browser does."""
    rng = np.random.default_rng(study.seed)
    systems, items = list(study.systems.order_by("pk")), study.items.count()
    everything = Layout(items, _ANNOTATORS, overlap=0, common=items)
    drawn = {}
    for criterion in study.criteria:
        lift = 0.9 if criterion.key == "grammaticality" else 0
        qualities = [_QUALITY[system.name.rpartition("-")[2]] + lift for system in systems]
        sample = Model(qualities, EFFECTS["large"], len(criterion.points)).rate(everything, rng)
        drawn[criterion.key] = sample.value.astype(int).reshape(items, _ANNOTATORS, -1)
    for index, annotator in enumerate(invite(study, _ANNOTATORS)):
        page = pages.next_page(annotator)
        while isinstance(page, Page):
            system = {reply.pk: systems.index(reply.system) for reply in page.item.replies.all()}
            answers = {
                reply_key(position): {
                    key: int(values[page.item.number, index, system[ids[0]]])
                    for key, values in drawn.items()
                }
                for position, ids in enumerate(page.order, 1)
            }
            seconds = round(rng.lognormal(4.4, 0.3), 1)
            page = pages.submit(annotator, page.pk, pages.Work(answers, seconds=seconds))
