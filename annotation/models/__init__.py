from annotation.models.accounts import ApiToken
from annotation.models.artifacts import Checkpoint, Corpus
from annotation.models.jobs import Chunk, Job
from annotation.models.pages import Annotator, Page, Revision, Slot
from annotation.models.results import Score, StoredReport
from annotation.models.studies import ImportedRatings, Item, Reply, Study, System

__all__ = [
    "Annotator",
    "ApiToken",
    "Checkpoint",
    "Chunk",
    "Corpus",
    "ImportedRatings",
    "Item",
    "Job",
    "Page",
    "Reply",
    "Revision",
    "Score",
    "Slot",
    "StoredReport",
    "Study",
    "System",
]
