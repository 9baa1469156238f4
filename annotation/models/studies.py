from functools import cached_property, lru_cache
from typing import TypeVar, cast

from django.conf import settings
from django.db import models
from django.db.models import Q
from pydantic import BaseModel
from pydantic_core import to_json

from corpora.briefing import Briefing
from corpora.config import Chat
from corpora.limits import MAX_NAME
from corpora.rubric import Criterion, main_criterion

Settings = TypeVar("Settings", bound=BaseModel)


def _parsed(model: type[Settings], text: bytes) -> Settings:
    return cast(Settings, _cached(model, text))


@lru_cache(maxsize=1024)
def _cached(model: type[BaseModel], text: bytes) -> BaseModel:
    """Every request needs its study's settings, which seldom change and are frozen."""
    return model.model_validate_json(text)


class Study(models.Model):
    class State(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    name = models.SlugField(max_length=80, unique=True)
    title = models.CharField(max_length=200)
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    protocol = models.CharField(max_length=30, default="single_turn")
    live = models.BooleanField(default=False)
    rubric = models.JSONField()
    metrics = models.JSONField(default=list)
    exclusions = models.JSONField(default=dict, blank=True)
    instructions = models.JSONField(default=dict, blank=True)  # the briefing
    chat = models.JSONField(default=dict, blank=True)  # its settings, without the systems
    seed = models.PositiveIntegerField(default=0)
    simulated = models.BooleanField(default=False)
    imported = models.BooleanField(default=False)  # Its ratings were collected elsewhere.
    imported_columns = models.JSONField(default=list, blank=True)
    # A study is stored and deleted in parts, so that others can write meanwhile. It is then hidden.
    storing = models.BooleanField(default=False)
    archived = models.BooleanField(default=False)

    # With none, as when it was made on the command line, it belongs to the superusers.
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="studies"
    )
    shared_with = models.ManyToManyField(
        settings.AUTH_USER_MODEL, blank=True, related_name="shared_studies"
    )
    # The open link, and how many people may join through it.
    token = models.CharField(max_length=40, unique=True, null=True, blank=True)
    places = models.PositiveIntegerField(default=0)

    common = models.PositiveIntegerField(default=0)
    overlap = models.PositiveIntegerField(default=1)
    quota = models.PositiveIntegerField(null=True, blank=True)
    lease_minutes = models.PositiveIntegerField(default=30)
    budget = models.PositiveIntegerField(null=True, blank=True)
    page_size = models.PositiveIntegerField(null=True, blank=True)

    item_count = models.PositiveIntegerField(default=0)
    slot_count = models.PositiveIntegerField(default=0)  # without those of the common items
    most_pages = models.PositiveIntegerField(default=0)  # that one person could be given
    common_pages = models.PositiveIntegerField(default=0)
    # Under a budget: the systems still in contention, and the ratings that are not yet dealt.
    contenders = models.JSONField(default=list, blank=True)
    undealt = models.PositiveIntegerField(default=0)
    annotators_made = models.PositiveIntegerField(default=0)  # An erased pseudonym is not reused.
    # How many rows of the balanced order have been given out: one a slot and one a common page.
    orders_dealt = models.PositiveIntegerField(default=0)
    hands_dealt = models.PositiveIntegerField(default=0)
    # Rises with every change that the report depends on.
    version = models.PositiveBigIntegerField(default=0)
    # A report from before this version may hold someone who has since withdrawn or been erased.
    purged_version = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name_plural = "studies"
        constraints = (models.CheckConstraint(condition=Q(overlap__gte=1), name="some_overlap"),)

    def __str__(self) -> str:
        return self.name

    @cached_property
    def criteria(self) -> list[Criterion]:
        return [_parsed(Criterion, to_json(criterion)) for criterion in self.rubric]

    @cached_property
    def briefing(self) -> Briefing:
        return _parsed(Briefing, to_json(self.instructions))

    @cached_property
    def chatting(self) -> Chat:
        return _parsed(Chat, to_json(self.chat))

    @property
    def main_criterion(self) -> Criterion:
        by_key = {criterion.key: criterion for criterion in self.criteria}
        return by_key[main_criterion(by_key)]


class System(models.Model):
    class Role(models.TextChoices):
        MODEL = "model"
        REFERENCE = "reference"
        CONTROL = "control"

    study = models.ForeignKey(Study, models.CASCADE, related_name="systems")
    name = models.CharField(max_length=MAX_NAME)
    role = models.CharField(max_length=10, choices=Role, default=Role.MODEL)
    provenance = models.JSONField(default=dict, blank=True)
    # In a live study: what serves it, and the seconds that its latest replies took.
    spec = models.JSONField(null=True, blank=True)
    latencies = models.JSONField(default=list, blank=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("study", "name"), name="one_system_a_name"),)

    def __str__(self) -> str:
        return self.name


class Item(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="items", db_index=False)
    name = models.CharField(max_length=MAX_NAME)  # the id in the items file
    number = models.PositiveIntegerField()  # from 0; the common items come first
    dialogue = models.CharField(max_length=MAX_NAME, blank=True)
    context = models.JSONField(blank=True)
    references = models.JSONField(default=list, blank=True)
    grounding = models.JSONField(default=dict, blank=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("study", "name"), name="one_item_a_name"),
            models.UniqueConstraint(fields=("study", "number"), name="one_item_a_number"),
        )

    def __str__(self) -> str:
        return self.name


class Reply(models.Model):
    item = models.ForeignKey(Item, models.CASCADE, related_name="replies", db_index=False)
    system = models.ForeignKey(System, models.CASCADE, related_name="replies")
    text = models.TextField(blank=True)

    class Meta:
        verbose_name_plural = "replies"
        constraints = (models.UniqueConstraint(fields=("item", "system"), name="one_reply_each"),)

    def __str__(self) -> str:
        return self.text[:60]


class SearchText(models.Model):
    """Some items' text in one case, an item a line. Long rows are searched fastest."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="search_texts")
    first = models.PositiveIntegerField()  # the number of the first line's item
    text = models.TextField()

    def __str__(self) -> str:
        return f"from item {self.first}"


class ImportedRow(models.Model):
    """Of a ratings table from elsewhere, which may lack annotators or have cells missing."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="imported_rows")
    # Null for an item that has no counted row, and so is not in the study.
    item = models.ForeignKey(Item, models.CASCADE, null=True, blank=True, related_name="+")
    cells = models.JSONField()  # in the order of the study's `imported_columns`

    def __str__(self) -> str:
        return f"row {self.pk}"
