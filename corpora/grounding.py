"""The belief state and the database counts, as the text that a model reads."""

from collections.abc import Iterable, Mapping

Belief = dict[str, dict[str, str]]
SHARED_FORM = "shared_form"  # marks an item whose replies are as multiwoz/surface.py spells them

# A fixed order, because JSON stores such as PostgreSQL's do not keep the order of keys.
_SLOT_ORDER = {
    slot: rank
    for rank, slot in enumerate(
        "name type food pricerange area stars parking internet department "
        "departure destination day leave arrive people stay time".split()
    )
}
_NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
).split()


def ordered_slots(slots: Iterable[str]) -> list[str]:
    return sorted(slots, key=lambda slot: (_SLOT_ORDER.get(slot, len(_SLOT_ORDER)), slot))


def belief_text(belief: Mapping[str, Mapping[str, str]]) -> str:
    """`restaurant food italian area centre`"""
    words: list[str] = []
    for domain, slots in sorted(belief.items()):
        words.append(domain)
        for slot in ordered_slots(slots):
            words += [slot, str(slots[slot])]
    return " ".join(words)


def database_text(counts: Mapping[str, int]) -> str:
    """`restaurant nine`. Counts above twenty are written in digits."""
    return " ".join(
        f"{domain} {_NUMBER_WORDS[count] if count < len(_NUMBER_WORDS) else count}"
        for domain, count in sorted(counts.items())
    )
