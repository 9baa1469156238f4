import logging
import signal
import sys
import time
from argparse import SUPPRESS
from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from annotation.jobs.workers import work, worker_processes
from annotation.management.base import RejoinderCommand
from annotation.models import Job
from annotation.queries.workers import working_here
from corpora.errors import InputError

logger = logging.getLogger(__name__)


class Command(RejoinderCommand):
    help = "Run jobs: through Celery when REDIS_URL is set, and otherwise from the job table."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--queue",
            choices=Job.Queue.values,
            action="append",
            help="gpu: training, generation and metrics that need a model; live: chats; "
            "cpu: the rest (default: all)",
        )
        parser.add_argument(
            "--check", action="store_true", help="only check that this machine has a live worker"
        )
        parser.add_argument("--supervised", action="store_true", help=SUPPRESS)

    def handle(self, *args: Any, **options: Any) -> None:
        if options["check"]:
            if not working_here():
                raise InputError("no worker on this machine is taking jobs")
            return
        queues = list(dict.fromkeys(options["queue"] or Job.Queue.values))
        if options["supervised"]:
            work(queues[0])
            return
        runner = "Celery" if settings.REDIS_URL else "local"
        logger.info("starting a %s worker for: %s", runner, ", ".join(queues))
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        with worker_processes(queues):
            while True:
                time.sleep(60)
