"""The standard MultiWOZ scoring of Nekvinda and Dušek (2021), a dialogue at a time.

    gold = read_gold(MultiWOZ(path), "test")
    dialogues = score_dialogues(gold, {"SNG0073-1": "when would you like to leave?", …})
    summarise(dialogues.values()).combined

Dialogues are independent, so `summarise` over resamples of them gives intervals.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from corpora.multiwoz.gold import Gold, GoldDialogue
from corpora.multiwoz.predictions import Turn, turn_of
from corpora.multiwoz.reader import ActiveDomain
from metrics.automatic.bleu import bleu_counts, bleu_from
from metrics.automatic.goals import Outcome, Said, outcome_of
from metrics.automatic.ngrams import Ints

# Where each turn's active domains come from. This choice moves Success by up to 5 points.
Domains = Literal["given", "states", "placeholders"]


@dataclass(frozen=True)
class ScoredDialogue:
    outcome: Outcome  # with `inform` and `success`
    bleu_counts: Ints  # summed over its turns; `bleu_from` takes the sum over dialogues
    responses: list[str]  # standardised, as `richness_of` takes them


@dataclass(frozen=True)
class Summary:
    """Percentages. A rate is None if no dialogue's goal asks for what it counts."""

    bleu: float
    inform: float
    success: float
    combined: float
    completion: float
    book_rate: float | None
    inform_precision: float | None
    inform_recall: float | None
    inform_f1: float | None


def score_dialogues(
    gold: Gold,
    replies: Mapping[str, str | Turn],
    domains: Domains = "given",
    *,
    may_stop_early: bool = False,
) -> dict[str, ScoredDialogue]:
    """`replies` are one system's, by item id. Dialogues that lack a turn or a goal are left out.

    The corpus's states stand in unless every turn has the system's own, and the domains follow
    the states unless every turn gives them.
    """
    turns = {name: turn_of(r) if isinstance(r, str) else r for name, r in replies.items()}
    own_states, domains = conventions(turns.values(), domains)
    kept: dict[str, list[Turn]] = {}
    for name, dialogue in gold.dialogues.items():
        given = [turns[item] for item in gold.item_ids(name) if item in turns]
        if dialogue.goals and given and (may_stop_early or len(given) == len(dialogue.turns)):
            kept[name] = given
    counts = bleu_counts(
        [turn.response for given in kept.values() for turn in given],
        [
            (turn.reference,)
            for name, given in kept.items()
            for turn in gold.dialogues[name].turns[: len(given)]
        ],
    )
    found, first = {}, 0
    for name, given in kept.items():
        said = _said(gold.dialogues[name], given, own_states, domains)
        found[name] = ScoredDialogue(
            outcome_of(gold.dialogues[name], said, gold.database),
            counts[first : first + len(given)].sum(axis=0),
            [turn.response for turn in given],
        )
        first += len(given)
    return found


def conventions(turns: Collection[Turn], domains: Domains) -> tuple[bool, Domains]:
    """Whether the system's own states are used, and where its domains really come from."""
    if domains == "given" and any(turn.active_domains is None for turn in turns):
        domains = "states"
    return all(turn.state is not None for turn in turns), domains


def summarise(dialogues: Collection[ScoredDialogue]) -> Summary:
    """For at least one dialogue."""
    outcomes = [dialogue.outcome for dialogue in dialogues]

    def total(field: str) -> int:
        return sum(getattr(outcome, field) for outcome in outcomes)

    def rate(part: int, whole: int) -> float | None:
        return 100 * part / whole if whole else None

    bleu = bleu_from(np.sum([dialogue.bleu_counts for dialogue in dialogues], axis=0).tolist())
    inform, success, complete = (
        100 * total(field) / len(outcomes) for field in ("inform", "success", "complete")
    )
    right, given, wanted = (total(f"details_{kind}") for kind in ("right", "given", "wanted"))
    return Summary(
        bleu=bleu,
        inform=inform,
        success=success,
        combined=bleu + (inform + success) / 2,
        completion=complete,
        book_rate=rate(total("bookings_right"), total("bookings_wanted")),
        inform_precision=rate(right, given),
        inform_recall=rate(right, wanted),
        inform_f1=rate(2 * right, given + wanted),
    )


def _said(
    dialogue: GoldDialogue, turns: list[Turn], own_states: bool, domains: Domains
) -> list[Said]:
    active, said = ActiveDomain(), []
    for turn, gold in zip(turns, dialogue.turns, strict=False):
        state = (turn.state or {}) if own_states else gold.belief
        if domains == "states":
            said.append(Said(turn.response, state, [active.update(state)]))
        else:
            named = turn.active_domains if domains == "given" else turn.named_domains
            said.append(Said(turn.response, state, named or ()))
    return said
