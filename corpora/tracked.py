"""Sets state trackers' outputs beside a corpus such as Schema-Guided Dialogue.

As in DSTC8, a tracker's output is the corpus's own files, with its predictions in place of the
true states. A file or a folder is one system. An items file with the corpus's ids also serves.
"""

from collections.abc import Sequence
from pathlib import Path

from corpora.errors import InputError
from corpora.files import Source
from corpora.items import Item, ItemSet, System
from corpora.predicted import PREDICTIONS, predicted
from corpora.sources import Reading, describe, load_items

_KEYS = {"belief": "state", "intent": "intent", "requested": "requested"}


def read_tracked(paths: Sequence[Path], corpus: Path) -> ItemSet:
    given = {path: load_items([path]) for path in paths}
    items = _split_holding(corpus, given[paths[0]].items, paths[0])
    systems: dict[str, System] = {}
    for path, found in given.items():
        name = Source(path.resolve()).place.stem
        own = found.systems or {name: System()}
        if twice := own.keys() & systems.keys():
            raise InputError(f"another file also holds a system named {twice.pop()}", path)
        systems |= own
        for output in found.items:
            if (item := items.get(output.id)) is None:
                raise InputError(f"turn {output.id} is not in that split of the corpus", path)
            predictions = item.grounding.setdefault(PREDICTIONS, {})
            item.replies.update(output.replies)
            predictions |= {system: predicted(output, system) for system in output.replies}
            if not found.systems:
                item.replies[name] = output.references[0] if output.references else ""
                known = output.grounding
                predictions[name] = {_KEYS[key]: known[key] for key in _KEYS if key in known}
    left_out = {name: sum(name not in item.replies for item in items.values()) for name in systems}
    notes = (f"{name} lacks {n:,} of the split's turns." for name, n in left_out.items() if n)
    return ItemSet([item for item in items.values() if item.replies], systems, tuple(notes))


def _split_holding(corpus: Path, outputs: Sequence[Item], source: Path) -> dict[str, Item]:
    """Schema-Guided Dialogue uses the same ids in every split, so the text must agree too."""
    first = outputs[0]
    for split in describe([corpus]).splits or [""]:
        items = {item.id: item for item in load_items([corpus], Reading(split=split)).items}
        if (own := items.get(first.id)) and own.context[:1] == (first.context or own.context)[:1]:
            return items
    raise InputError(f"its first turn, {first.id}, is in no split of the corpus", source)
