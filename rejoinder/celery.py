"""For `celery -A rejoinder`. `rejoinder worker` starts the same app with the right options."""

import os

from rejoinder.starting import start_django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "rejoinder.settings")
start_django()

from annotation.jobs.broker import app  # noqa: E402 - the models need Django set up

__all__ = ["app"]
