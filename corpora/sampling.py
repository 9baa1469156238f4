"""Chooses items for a study, and gives them an original reply and a control."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from random import Random

from corpora.errors import InputError
from corpora.items import Item

_CONTROL_DRAWS = 200


def sample_items(items: Sequence[Item], count: int, rng: Random) -> list[Item]:
    """A stratified sample, from as many different dialogues as possible.

    The items are put in order of domain and then of depth, and one is drawn from each of `count`
    equal stretches. So each domain keeps its share, and within it early and late turns keep theirs.
    """
    if count > len(items):
        raise InputError(f"{count} items were asked for, but there are only {len(items)}")
    order = rng.sample(items, len(items))
    order.sort(key=lambda item: (str(item.grounding.get("domain") or ""), len(item.context)))
    dialogues = [_dialogue(item) for item in order]
    uses: Counter[str] = Counter()
    chosen = []
    for number in rng.sample(range(count), count):
        stretch = range(number * len(order) // count, (number + 1) * len(order) // count)
        place = min(rng.sample(stretch, len(stretch)), key=lambda at: uses[dialogues[at]])
        uses[dialogues[place]] += 1
        chosen.append(place)
    # Where a stretch held only dialogues already taken, move to the nearest turn of a new one.
    free = [place for place, dialogue in enumerate(dialogues) if not uses[dialogue]]
    for index, place in enumerate(chosen):
        while free and uses[dialogues[place]] > 1:
            after = bisect(free, place)
            near = range(max(after - 1, 0), min(after + 1, len(free)))
            other = free.pop(min(near, key=lambda at: abs(free[at] - place)))
            if not uses[dialogues[other]]:
                uses.update({dialogues[place]: -1, dialogues[other]: 1})
                chosen[index] = other
                break
    return [order[place] for place in chosen]


def hold_out(items: Sequence[Item], dialogues: int, rng: Random) -> tuple[list[Item], list[Item]]:
    """Split off whole dialogues, so that no validation turn shares its history with training."""
    names = sorted(set(map(_dialogue, items)))
    if dialogues >= len(names):
        raise InputError(
            f"holding out {dialogues} of {len(names)} dialogues leaves none to train on"
        )
    held = set(rng.sample(names, dialogues))
    return (
        [item for item in items if _dialogue(item) not in held],
        [item for item in items if _dialogue(item) in held],
    )


def with_original(items: Sequence[Item], system: str) -> list[Item]:
    for item in items:
        if not item.references:
            raise InputError(f"item {item.id} has no reference to show as the system {system}")
    return [replace(item, replies=item.replies | {system: item.references[0]}) for item in items]


def with_control(
    items: Sequence[Item], system: str, pool: Sequence[Item], rng: Random
) -> list[Item]:
    """The control is the reference of another dialogue, about another domain where one is known.

    In a pool with no references, it is one of the replies to another dialogue.
    """
    donors = [item for item in pool if item.references] or [
        replace(item, references=(rng.choice(said),))
        for item in pool
        if (said := [text for text in item.replies.values() if text.strip()])
    ]
    return [
        replace(item, replies=item.replies | {system: _control(item, donors, rng)})
        for item in items
    ]


def _control(item: Item, donors: Sequence[Item], rng: Random) -> str:
    domain = item.grounding.get("domain")
    best, best_misfit = None, -1
    drawn = (rng.choice(donors) for _ in range(_CONTROL_DRAWS if donors else 0))
    for tried, donor in enumerate(chain(drawn, donors)):
        if best_misfit == (2 if domain else 0) or (tried >= _CONTROL_DRAWS and best is not None):
            break
        text, other = donor.references[0], donor.grounding.get("domain")
        if _dialogue(donor) == _dialogue(item) or text in (
            *item.references,
            *item.replies.values(),
        ):
            continue
        # A goodbye from a train dialogue fits a hotel dialogue too well, so prefer a reply that
        # names its own domain.
        misfit = 1 + (str(other) in text.lower()) if domain and other and other != domain else 0
        if misfit > best_misfit:
            best, best_misfit = text, misfit
    if best is None:
        raise InputError(f"no other dialogue has a reply to use as item {item.id}'s control")
    return best


def _dialogue(item: Item) -> str:
    return item.dialogue or item.id
