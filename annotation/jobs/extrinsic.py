"""Trains on a real corpus, a synthetic one and both, and compares the three on the test split."""

from dataclasses import replace
from random import Random
from typing import Any

import numpy as np

from annotation.actions.artifacts import store_items, stored_items
from annotation.actions.experiments import carry_on, recipes
from annotation.jobs.train import Trainer
from annotation.jobs.writing import checkpoint_provenance, collect
from annotation.models import Job
from corpora.errors import InputError
from corpora.items import Item, ItemSet, System
from corpora.multiwoz.gold import read_gold
from corpora.multiwoz.reader import MultiWOZ
from corpora.progress import Progress, prefixed
from corpora.wording import counted
from generation.data import TrainingData
from generation.extrinsic import compare, measure_replies, sample_dialogues, training_sets
from generation.extrinsic_settings import MODELS, Extrinsic
from generation.settings import Decoding, Hardware, TrainingSettings
from generation.synthetic import overlapping, synthetic_turns
from metrics.extras import require_models


def perform(job: Job, progress: Progress) -> dict[str, Any]:
    require_models("Training")
    from generation.checkpoint_writer import CheckpointWriter
    from generation.measuring import scorable
    from generation.model import load_model

    progress(0, 0, "reading the corpora")
    carry_on(job)
    arguments, shared = job.arguments, TrainingSettings(**job.arguments["settings"])
    chosen, decoding = Extrinsic(**arguments["extrinsic"]), Decoding()
    trainer = Trainer(job, shared)
    corpus, real = trainer.corpus, trainer.data
    gold, test = read_gold(corpus, "test"), corpus.items("test")
    items = sample_dialogues(scorable(test, gold), chosen.test_dialogues, Random(shared.seed))
    synthetic, dropped = _synthetic(arguments, corpus, real, test)
    if chosen.synthetic_turns and chosen.synthetic_turns < len(synthetic):
        synthetic = Random(shared.seed).sample(synthetic, chosen.synthetic_turns)
    sets, planned = training_sets(real, synthetic), recipes(arguments)

    measured, systems, texts, training = {}, {}, {}, {}
    for number, model in enumerate(MODELS, 1):
        step = prefixed(progress, f"model {number} of {len(MODELS)}: ")
        name, recipe = planned[model]
        data = replace(sets[model], description=recipe["data"])
        checkpoint = trainer.checkpoint_on(name, data, step)
        writer = CheckpointWriter(
            load_model(checkpoint.path, shared.device), Hardware(precision="float32")
        )
        written = collect(job, writer, decoding, "", name, items, step).values()
        texts[name] = {reply.item: reply.text or "" for reply in written}
        measured[model] = measure_replies(gold, texts[name], sum(r.cut_short for r in written))
        provenance = checkpoint_provenance(checkpoint) | writer.provenance(decoding)
        systems[name] = System("model", provenance)
        training[model] = {"checkpoint": name, "cut_short": measured[model].cut_short} | {
            key: checkpoint.record[key] for key in ("turns", "steps", "saved_step", "seconds")
        }

    answered = [
        replace(item, replies={name: found[item.id] for name, found in texts.items()})
        for item in items
    ]
    location = store_items(ItemSet(answered, systems))
    progress(len(items), len(items), f"3 models, on {len(items):,} test turns")
    rows = compare(measured, np.random.default_rng(shared.seed))
    return {
        "figures": {
            key: {name: found.model_dump() for name, found in row.items()}
            for key, row in rows.items()
        },
        "models": training,
        "dropped": dropped,
        "notes": [
            f"Dropped {counted(len(names), 'synthetic dialogue')} for overlap with the {split} "
            f"dialogues, such as {names[0]}."
            for split, names in dropped.items()
            if names
        ],
        "signature": gold.signature,
        "settings": shared.filled().model_dump(),
        "data": planned["both"][1]["data"],
        "items": location,
    }


def _synthetic(
    arguments: dict[str, Any], corpus: MultiWOZ, real: TrainingData, test: list[Item]
) -> tuple[list[Item], dict[str, list[str]]]:
    """The turns to learn from, and the dialogues that were dropped for each kind of overlap."""
    chosen, given = Extrinsic(**arguments["extrinsic"]), stored_items(arguments["synthetic"])
    turns = synthetic_turns(
        given.items, chosen.systems, corpus.delexicalise, contexts=chosen.learn_contexts
    )
    if not turns:
        raise InputError("the synthetic corpus has no reply that follows a message")
    held = {item.dialogue for item in real.validation}
    known = [item for item in corpus.items(arguments["split"]) if item.dialogue not in held]
    dropped = {}
    for name, split in (("test", test), ("held-out", real.validation)):
        dropped[name] = overlapping(turns, split, known)
        gone = set(dropped[name])
        if not (turns := [turn for turn in turns if turn.dialogue not in gone]):
            raise InputError(
                f"no synthetic dialogue is left without those that overlap the {name} dialogues; "
                "make them from the training split"
            )
    return turns, dropped
