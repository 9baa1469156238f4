from random import Random
from typing import Any

from annotation.actions.artifacts import add_checkpoint, check_checkpoint_name, new_location
from annotation.jobs.running import Progress
from annotation.models import Checkpoint, Corpus, Job
from corpora.multiwoz.reader import MultiWOZ
from corpora.sampling import hold_out
from generation.settings import TrainingSettings
from metrics.extras import require_models


def perform(job: Job, progress: Progress) -> dict[str, Any]:
    require_models("Training")
    from generation.training import train

    name, split = job.arguments["name"], job.arguments["split"]
    if job.attempt > 1 and Checkpoint.objects.filter(name=name).exists():
        return {"checkpoint": name}  # The last attempt died after saving.
    check_checkpoint_name(name)
    settings = TrainingSettings.model_validate(job.arguments["settings"])
    corpus = Corpus.objects.get(pk=job.arguments["corpus"])
    progress(0, 0, "reading the corpus")
    rng = Random(settings.seed)
    items, validation = hold_out(MultiWOZ(corpus.path).items(split), settings.hold_out, rng)
    if (most := settings.max_turns) and most < len(items):
        items = rng.sample(items, most)
    data = {
        "corpus": corpus.name,
        "sha256": corpus.digest,
        "split": split,
        "held_out_dialogues": settings.hold_out,
    }
    location, folder = new_location("checkpoints")
    train(items, validation, settings, folder, data=data, progress=progress)
    add_checkpoint(name, location)
    return {"checkpoint": name}
