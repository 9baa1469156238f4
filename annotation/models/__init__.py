from annotation.models.accounts import Allowance, ApiToken
from annotation.models.artifacts import Checkpoint, Corpus
from annotation.models.jobs import Chunk, Job, Worker
from annotation.models.pages import Annotator, Page, Revision, Slot, Turn
from annotation.models.results import CachedScore, MetricChoices, Score, StoredReport, UsrModel
from annotation.models.studies import ImportedRow, Item, Reply, SearchText, Study, System

__all__ = [
    "Allowance",
    "Annotator",
    "ApiToken",
    "CachedScore",
    "Checkpoint",
    "Chunk",
    "Corpus",
    "ImportedRow",
    "Item",
    "Job",
    "MetricChoices",
    "Page",
    "Reply",
    "Revision",
    "Score",
    "SearchText",
    "Slot",
    "StoredReport",
    "Study",
    "System",
    "Turn",
    "UsrModel",
    "Worker",
]
