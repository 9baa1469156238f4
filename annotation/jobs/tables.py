"""Trains, decodes and scores the grid of Tables 1 and 2. Each finished model is kept."""

from dataclasses import replace
from typing import Any

import numpy as np

from annotation.actions.artifacts import store_items
from annotation.actions.generating import recipe_of
from annotation.actions.jobs import save_chunk
from annotation.jobs.train import Trainer
from annotation.jobs.writing import checkpoint_provenance, collect
from annotation.models import Job
from corpora.items import ItemSet, System
from corpora.multiwoz.gold import read_gold
from corpora.progress import Progress, prefixed
from generation.grid import MODELS, Measured, decodings_of, model_settings
from generation.settings import Decoding, Hardware, TrainingSettings
from generation.tables import build_tables
from metrics.automatic.base import Inputs
from metrics.automatic.scoring import Scoring
from metrics.extras import require_models


def perform(job: Job, progress: Progress) -> dict[str, Any]:
    require_models("Training")
    from generation.checkpoint_writer import CheckpointWriter
    from generation.measuring import Split, measure, scorable
    from generation.model import load_model

    progress(0, 0, "reading the corpus")
    arguments, shared = job.arguments, TrainingSettings(**job.arguments["settings"])
    trainer = Trainer(job, shared)
    corpus, validation = trainer.corpus, trainer.data.validation
    gold = read_gold(corpus, "test")
    items = scorable(corpus.items("test"), gold)
    # Before hours of training, in case one cannot be loaded.
    trial = Scoring(Inputs([replace(items[0], replies={"": "hello."})]))
    for name in (metrics := arguments["metrics"]):
        trial.score(name)
    test = Split(items, gold, metrics)
    measured: dict[str, Measured] = {}
    systems, texts = {}, {}
    for number, model in enumerate(MODELS, 1):
        step = prefixed(progress, f"model {number} of {len(MODELS)}: ")
        settings = model_settings(model, shared)
        checkpoint = trainer.checkpoint(f"{arguments['name']}-{model}", settings, step)
        # The figures are the point, so they get the precision that agrees with transformers.
        writer = CheckpointWriter(
            load_model(checkpoint.path, shared.device), Hardware(precision="float32")
        )
        decodings, written = decodings_of(model, Decoding(**arguments["decoding"])), {}
        for decoding in decodings.values():
            name = f"{checkpoint.name}-{decoding.strategy}"
            texts[name] = collect(job, writer, decoding, f"{shared.seed}/{name}", name, items, step)
            written[decoding] = list(texts[name].values())
            provenance = checkpoint_provenance(checkpoint) | writer.provenance(decoding)
            systems[name] = System("model", provenance | {"seed": shared.seed})
        if not (chunk := job.chunks.filter(key=model).values_list("data", flat=True).first()):
            sums = measure(writer, written, test, validation, step)
            chunk = save_chunk(job, model, [found.model_dump() for found in sums])
        measured |= zip(decodings, map(Measured.model_validate, chunk), strict=True)

    answered = [
        replace(item, replies={name: found[item.id].text or "" for name, found in texts.items()})
        for item in items
    ]
    location = store_items(ItemSet(answered, systems))
    tables = build_tables(measured, np.random.default_rng(shared.seed))
    return {
        "tables": [table.model_dump() for table in tables],
        "systems": {
            system: found.model_dump(include={"epsilon", "cut_short", "signatures"})
            for system, found in measured.items()
        },
        "settings": shared.filled().model_dump(exclude={"loss", "context"}),
        "decoding": arguments["decoding"],
        "data": recipe_of(arguments, shared)["data"],
        "items": location,
    }
