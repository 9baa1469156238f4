"""Prepares the training of a USR model, and registers the result."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.conf import settings

from annotation.actions.artifacts import check_new_name
from annotation.models import UsrModel
from corpora.items import Item
from metrics.automatic.usr.data import UsrSettings, examples_of, read_record

EXAMPLES = "examples.json"


def usr_arguments(name: str, items: Sequence[Item], training: UsrSettings) -> dict[str, Any]:
    """For a `train_usr` job. The same request has the same folder, and so carries on."""
    check_new_name(name, UsrModel)
    examples = json.dumps(examples_of(items)).encode()
    recipe = examples + json.dumps([name, training.model_dump()]).encode()
    location = f"usr/{hashlib.sha256(recipe).hexdigest()[:32]}"
    folder = Path(settings.ARTIFACTS, location)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / EXAMPLES).write_bytes(examples)
    return {"name": name, "location": location, "settings": training.model_dump()}


def add_usr_model(name: str, location: str) -> UsrModel:
    check_new_name(name, UsrModel)
    folder = Path(settings.ARTIFACTS, location)
    model = UsrModel.objects.create(
        name=name,
        location=location,
        digest=hashlib.sha256((folder / EXAMPLES).read_bytes()).hexdigest(),
        record=read_record(folder).model_dump(),
    )
    (folder / EXAMPLES).unlink()
    return model
