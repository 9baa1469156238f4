"""Target-guided simulation: who gets which target, when it is reached, and how often.

A conversation succeeds when the user, who is never told the target, says it. A system can always
say it itself, so that weaker rule is only reported beside.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from random import Random

import numpy as np
from nltk.stem.porter import PorterStemmer

from corpora.errors import InputError
from corpora.items import Item, Speaker
from generation.conversing import Conversation
from metrics.automatic.words import words
from metrics.statistics.estimate import Estimate
from metrics.statistics.intervals import Spread, t_estimate, wilson_estimate

_ALONE = "one dialogue gives no interval"
_stem = lru_cache(maxsize=2**16)(PorterStemmer().stem)


def mentions(text: str, target: str) -> bool:
    """The target's words, in order and adjacent, after lower-casing and Porter stemming."""
    return _stems(target) in _stems(text)


def with_targets(
    openings: Sequence[Item], targets: Sequence[str], told: str, rng: Random
) -> list[Item]:
    """An opening's own `grounding.target`, or else one drawn from `targets`.

    It is never one that the user can read in the opening, the goal, or `told`, their instructions.
    An opening with no other is left out.
    """
    chosen = []
    for opening in openings:
        own = opening.grounding.get("target")
        if own is not None and not (isinstance(own, str) and words(own)):
            raise InputError(f"the `grounding.target` of item {opening.id} should be some words")
        if not (own or targets):
            raise InputError(f"item {opening.id} has no `grounding.target`; give some targets")
        seen = [m.content for m in opening.context if m.role != "system"]
        known = "\n".join(map(_stems, [*seen, told, str(opening.grounding.get("goal", ""))]))
        if unseen := [t for t in ([own] if own else targets) if _stems(t) not in known]:
            grounding = opening.grounding | {"target": rng.choice(unseen)}
            chosen.append(replace(opening, grounding=grounding))
    if not chosen:
        raise InputError("the user would see every target in the opening or the instructions")
    return chosen


def turn_reached(conversation: Conversation, by: Sequence[Speaker] = ("user",)) -> int | None:
    """How many messages the system had sent. Nothing counts before its first."""
    turn = 0
    for message in conversation.messages:
        turn += message.role == "assistant"
        target = conversation.opening.grounding["target"]
        if turn and message.role in by and mentions(message.content, target):
            return turn
    return None


def steering_figures(
    conversations: Mapping[str, Sequence[Conversation]],
) -> dict[str, dict[str, Estimate]]:
    """By system. `difference` is in success, from the first system, on the openings both finished.

    Openings from one dialogue may be alike, so every interval takes the dialogue as its unit.
    """
    figures = {}
    first: dict[str, bool] | None = None
    for name, finished in conversations.items():
        groups = np.array([c.opening.dialogue or c.opening.id for c in finished])
        row = {}
        rules: dict[str, list[Speaker]] = {"": ["user"], "either_": ["user", "assistant"]}
        for prefix, by in rules.items():
            turns = np.array([turn_reached(c, by) or 0 for c in finished])
            row[f"{prefix}success"] = rate(turns > 0, groups)
            row[f"{prefix}turns"] = _mean(
                turns[turns > 0], groups[turns > 0], (1, np.inf), "the target was never reached"
            )
        won = {c.opening.id: turn_reached(c) is not None for c in finished}
        if first is None:
            first = won
        else:
            shared = np.array([key in first for key in won])
            gains = np.array([won[key] - first[key] for key in won if key in first])
            row["difference"] = _mean(gains, groups[shared], (-1, 1), "no opening is shared")
        figures[name] = row
    return figures


def rate(successes: np.ndarray, groups: np.ndarray) -> Estimate:
    if len(set(groups)) < 2:
        return Estimate(value=successes.mean(), n=len(successes), reason=_ALONE)
    spread = _spread(successes, groups)
    return wilson_estimate(float(successes.mean()), spread, len(successes), (0, 1), 1)


def _mean(
    values: np.ndarray, groups: np.ndarray, bounds: tuple[float, float], if_empty: str
) -> Estimate:
    if not len(values):
        return Estimate.undefined(if_empty)
    if len(set(groups)) < 2:
        return Estimate(value=values.mean(), n=len(values), reason=_ALONE)
    return t_estimate(float(values.mean()), _spread(values, groups), len(values), bounds)


def _spread(values: np.ndarray, groups: np.ndarray) -> Spread:
    owners = np.unique(groups, return_inverse=True)[1]
    influence = np.bincount(owners, values - values.mean()) / len(values)
    return Spread.of(influence, np.bincount(owners).astype(float))


@lru_cache(maxsize=2**14)
def _stems(text: str) -> str:
    return f" {' '.join(map(_stem, words(text)))} "
