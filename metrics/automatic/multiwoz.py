"""The standard MultiWOZ scoring of Nekvinda and Dušek (2021), a dialogue at a time.

    gold = read_gold(MultiWOZ(path), "test")
    dialogues = score_dialogues(gold, {"SNG0073-1": "when would you like to leave?", …})
    summarise(dialogues.values()).combined

Dialogues are independent, so `summarise` over resamples of them gives intervals.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from corpora.items import Item, ItemSet, System
from corpora.multiwoz.gold import Gold, GoldDialogue
from corpora.multiwoz.predictions import Predictions, Turn, as_predictions, turn_of
from corpora.multiwoz.reader import ActiveDomain, MultiWOZ
from metrics.automatic.base import Inputs, Pair, SystemRow, SystemScorer, share
from metrics.automatic.bleu import BleuCounts, bleu_from
from metrics.automatic.goals import Outcome, Said, outcome_of
from metrics.automatic.ngrams import Ints
from metrics.automatic.options import Domains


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
    counter: BleuCounts | None = None,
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
    counts = (counter or BleuCounts())(
        [
            Pair(turn.response, (true.reference,))
            for name, given in kept.items()
            for turn, true in zip(given, gold.dialogues[name].turns, strict=False)
        ]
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
        book_rate=share(total("bookings_right"), total("bookings_wanted")),
        inform_precision=share(right, given),
        inform_recall=share(right, wanted),
        inform_f1=share(2 * right, given + wanted),
    )


class StandardScoring(SystemScorer):
    undefined = "it has no dialogue with every turn answered and a goal that asks for this"

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        self._predictions = inputs.predictions or _from_items(inputs)
        self.signature = f"standard|{self._predictions.gold.signature}|bleu:13a,exp"

    def row(self, system: str, items: Sequence[Item]) -> SystemRow:
        found, domains = self._predictions, self.inputs.options.domains
        turns = found.turns[system]
        dialogues = score_dialogues(
            found.gold,
            turns,
            domains,
            may_stop_early=found.by_dialogue,
            counter=self.inputs.shared(BleuCounts, BleuCounts),
        )
        own_states, domains = conventions(turns.values(), domains)
        return SystemRow(
            asdict(summarise(dialogues.values())) if dialogues else {},
            len(dialogues),
            f"|states:{'own' if own_states else 'gold'}|domains:{domains}",
            missing=len({name.rpartition("-")[0] for name in turns}) - len(dialogues),
        )


def _from_items(inputs: Inputs) -> Predictions:
    assert inputs.options.corpus is not None
    systems = {system: System() for item in inputs.items for system in item.replies}
    corpus = MultiWOZ(inputs.options.corpus, inputs.options.db)
    return as_predictions(ItemSet(list(inputs.items), systems), corpus)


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
