import json
from pathlib import Path
from typing import Any

from django.conf import settings

from annotation.actions.usr import EXAMPLES, add_usr_model
from annotation.models import Job, UsrModel
from corpora.progress import Progress
from metrics.automatic.usr.data import Example, UsrSettings
from metrics.extras import require_models


def perform(job: Job, progress: Progress) -> dict[str, Any]:
    """Another attempt keeps the scorers that this one finished."""
    require_models("Training USR")
    from metrics.automatic.usr.training import train_usr

    name, location = job.arguments["name"], job.arguments["location"]
    if not UsrModel.objects.filter(location=location).exists():
        folder = Path(settings.ARTIFACTS, location)
        stored = json.loads((folder / EXAMPLES).read_bytes())
        examples = {kind: [Example(*row) for row in rows] for kind, rows in stored.items()}
        progress(0, 0, "loading")
        train_usr(examples, UsrSettings(**job.arguments["settings"]), folder, progress)
        add_usr_model(name, location)
    return {"usr_model": name}
