import secrets

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from annotation.models.studies import Item, Study

_UNANSWERED = ("open", "skipped")
REMARKED = Q(flagged=True) | Q(status="skipped") | Q(comment__gt="")


def new_token() -> str:
    return secrets.token_urlsafe(24)


class Annotator(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="annotators")
    pseudonym = models.CharField(max_length=40)
    token = models.CharField(max_length=40, unique=True, default=new_token)
    revoked_at = models.DateTimeField(null=True, blank=True)
    excluded_at = models.DateTimeField(null=True, blank=True)
    withdrawn_at = models.DateTimeField(null=True, blank=True)  # or declined to consent
    joined = models.BooleanField(default=False)  # through the open link
    prolific_id = models.CharField(max_length=64, blank=True)

    consent = models.TextField(blank=True)  # the words that they agreed to
    consented_at = models.DateTimeField(null=True, blank=True)
    briefed = models.BooleanField(default=False)
    background = models.JSONField(null=True, blank=True)  # by question
    # For each try, and each page of it: how many answers were right, and how many were checked.
    practice = models.JSONField(default=list, blank=True)
    passed = models.BooleanField(null=True, blank=True)  # null until the practice is over

    # Under a quota, the run of slots that this annotator is offered first.
    hand = models.PositiveIntegerField(null=True, blank=True)
    # The search for a slot starts here, so that it never rereads the items already seen.
    next_rank = models.PositiveIntegerField(default=0)
    pages_opened = models.PositiveIntegerField(default=0)
    pages_skipped = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("study", "pseudonym"), name="one_annotator_a_name"),
            models.UniqueConstraint(
                fields=("study", "prolific_id"),
                condition=~Q(prolific_id=""),
                name="one_annotator_a_participant",
            ),
        )

    def __str__(self) -> str:
        return self.pseudonym

    @property
    def path(self) -> str:
        return reverse("rate", args=[self.token])

    @property
    def left_out(self) -> bool:
        return bool(self.excluded_at or self.withdrawn_at)

    @property
    def pages_taken(self) -> int:
        """What counts towards the quota."""
        return self.pages_opened - self.pages_skipped


class Slot(models.Model):
    """One judgment that the design asks for.

    Everyone rates the common items. Their slots, ranked from −1 down and marked as filled, only say
    what to show.
    """

    study = models.ForeignKey(Study, models.CASCADE, related_name="slots", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="slots")
    systems = models.TextField(blank=True)  # their ids, between spaces; empty for all
    rank = models.IntegerField()
    row = models.PositiveIntegerField(default=0)  # of the balanced order
    round = models.PositiveIntegerField(null=True, blank=True)  # under a budget
    hand = models.PositiveIntegerField(null=True, blank=True)
    filled = models.BooleanField(default=False)
    leased_until = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("study", "rank"), name="one_slot_a_rank"),)
        indexes = (
            models.Index(fields=("study", "rank"), condition=Q(filled=False), name="unfilled"),
            models.Index(
                fields=("study", "hand", "rank"),
                condition=Q(filled=False, hand__isnull=False),
                name="unfilled_in_hand",
            ),
        )

    def __str__(self) -> str:
        return f"slot {self.rank}"


class Page(models.Model):
    class Status(models.TextChoices):
        OPEN = "open"
        COUNTED = "counted"
        SURPLUS = "surplus"
        EXCLUDED = "excluded"
        SKIPPED = "skipped"

    annotator = models.ForeignKey(Annotator, models.PROTECT, related_name="pages", db_index=False)
    item = models.ForeignKey(Item, models.PROTECT, related_name="pages", db_index=False)
    # One-to-one, so the database itself refuses to count two pages for one slot.
    slot = models.OneToOneField(Slot, models.PROTECT, null=True, blank=True, related_name="page")
    number = models.PositiveIntegerField()  # from 1, among this annotator's pages
    # As in the slot that it was opened for.
    systems = models.TextField(blank=True)
    round = models.PositiveIntegerField(null=True, blank=True)
    # For each position on screen, the ids of the replies that share its text; if live, a system's.
    order = models.JSONField()
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    answers = models.JSONField(default=dict, blank=True)  # the draft, until revision 1
    comment = models.TextField(blank=True)
    flagged = models.BooleanField(default=False)  # The annotator thinks the item is faulty.
    # An attention check on this page: its place among the replies, and the end that it asks for.
    attention = models.JSONField(null=True, blank=True)
    attentive = models.BooleanField(null=True, blank=True)  # by the first submit
    revision = models.PositiveIntegerField(default=0)
    seconds = models.FloatField(null=True, blank=True)
    opened_at = models.DateTimeField(auto_now_add=True)
    submitted_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("annotator", "item", "systems"), name="seen_once"),
            models.UniqueConstraint(
                fields=("annotator",), condition=Q(status="open"), name="one_open_page"
            ),
            models.CheckConstraint(
                condition=Q(status__in=_UNANSWERED, revision=0, submitted_at=None)
                | (~Q(status__in=_UNANSWERED) & Q(revision__gte=1, submitted_at__isnull=False)),
                name="open_until_submitted",
            ),
            models.CheckConstraint(
                condition=Q(status__in=("open", "counted")) | Q(slot=None),
                name="uncounted_pages_hold_no_slot",
            ),
        )
        # With these, the dashboard never reads a large study's pages themselves.
        indexes = (
            models.Index(fields=("item", "status"), name="pages_of_an_item"),
            models.Index(
                fields=("annotator", "seconds", "attentive", "submitted_at"),
                condition=Q(submitted_at__isnull=False),
                name="submitted",
            ),
            models.Index(fields=("annotator",), condition=Q(status="surplus"), name="surplus"),
            models.Index(fields=("annotator",), condition=REMARKED, name="remarked"),
        )

    def __str__(self) -> str:
        return f"page {self.pk}"


class Turn(models.Model):
    """One message in a live chat, and what came back."""

    page = models.ForeignKey(Page, models.CASCADE, related_name="turns", db_index=False)
    chat = models.PositiveSmallIntegerField()  # from 0, on a page with two
    number = models.PositiveIntegerField()  # from 1
    message = models.TextField()
    systems = models.JSONField()  # ids, by position on screen
    replies = models.JSONField(default=list, blank=True)  # in the same order; none if it failed
    kept = models.PositiveSmallIntegerField(default=0)  # the one that the chat goes on from
    # Null until a worker has answered or failed. Neither is shown before this time.
    shown_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("page", "chat", "number"), name="one_turn_each"),
        )
        indexes = (models.Index(fields=("page",), condition=Q(shown_at=None), name="unanswered"),)

    def __str__(self) -> str:
        return f"turn {self.number}"

    @property
    def is_due(self) -> bool:
        return self.shown_at is not None and self.shown_at <= timezone.now()


class Revision(models.Model):
    """The answers that an edit replaced."""

    page = models.ForeignKey(Page, models.CASCADE, related_name="revisions", db_index=False)
    number = models.PositiveIntegerField()
    answers = models.JSONField()
    comment = models.TextField(blank=True)
    flagged = models.BooleanField(default=False)
    replaced_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("page", "number"), name="one_revision_each"),
        )

    def __str__(self) -> str:
        return f"revision {self.number}"
