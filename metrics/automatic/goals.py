"""Whether a system met the user's goal in a MultiWOZ dialogue.

Inform and Success follow the standard scoring of Nekvinda and Dušek (2021). Completion, booking
and the informed slots carry ConvLab-2's definitions (Zhu et al. 2020) over to the same
delexicalised replies.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from corpora.grounding import Belief
from corpora.multiwoz.database import Database
from corpora.multiwoz.gold import Goal, GoldDialogue

# Only these placeholders stand for one slot each. TIME or PRICE could answer several requests.
_DETAILS = frozenset({"PHONE", "ADDRESS", "POST"})
_TRAIN_DETAILS = frozenset({"TRAINID"})


@dataclass(frozen=True)
class Said:
    response: str  # standardised
    state: Belief
    domains: Sequence[str]


@dataclass(frozen=True)
class Outcome:
    inform: bool  # the offers fit the goal
    complete: bool  # every requested detail and booking reference was given
    bookings_wanted: int
    bookings_right: int
    details_wanted: int
    details_given: int
    details_right: int

    @property
    def success(self) -> bool:
        return self.inform and self.complete


def outcome_of(dialogue: GoldDialogue, turns: Sequence[Said], database: Database) -> Outcome:
    parts = [_in_domain(d, goal, dialogue, turns, database) for d, goal in dialogue.goals.items()]
    return Outcome(
        inform=all(part.inform for part in parts),
        complete=all(part.complete for part in parts),
        bookings_wanted=sum(part.bookings_wanted for part in parts),
        bookings_right=sum(part.bookings_right for part in parts),
        details_wanted=sum(part.details_wanted for part in parts),
        details_given=sum(part.details_given for part in parts),
        details_right=sum(part.details_right for part in parts),
    )


def _in_domain(
    domain: str, goal: Goal, dialogue: GoldDialogue, turns: Sequence[Said], database: Database
) -> Outcome:
    details, naming = (_TRAIN_DETAILS, "TRAINID") if domain == "train" else (_DETAILS, "NAME")
    searchable = domain in database.tables

    def rows(state: Belief) -> frozenset[int]:
        return database.matching(domain, state[domain]) if domain in state else frozenset()

    offered: frozenset[int] = frozenset()
    given: set[str] = set()
    booked_with: Belief | None = None
    for said, gold in zip(turns, dialogue.turns, strict=False):
        if domain not in said.domains:
            continue
        if searchable and naming in said.response:
            matching = rows(said.state)
            if not (offered and offered <= matching):
                offered = matching
        given.update(kind for kind in details if kind in said.response)
        # A reference that the corpus's own clerk did not have yet would be made up.
        if "REFERENCE" in said.response and gold.has_booking(domain):
            booked_with = said.state

    def fits(found: frozenset[int]) -> bool:
        return bool(found) and found <= database.matching(domain, goal.constraints)

    wanted = goal.requested & details
    return Outcome(
        inform=not searchable
        or "name" in goal.constraints
        or (domain == "train" and not offered and not wanted)
        or fits(offered),
        complete=wanted <= given and not (goal.books and booked_with is None),
        bookings_wanted=goal.books,
        bookings_right=goal.books
        and booked_with is not None
        and (not searchable or fits(rows(booked_with))),
        details_wanted=len(wanted),
        details_given=len(given),
        details_right=len(wanted & given),
    )
