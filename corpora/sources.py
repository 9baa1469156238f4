"""The one way in for users' files: say what they hold, then read their items or ratings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from corpora.errors import InputError
from corpora.files import Source, sources_in
from corpora.formats.base import Format, Load
from corpora.formats.chat import ChatFormat
from corpora.formats.convlab import ConvLabFormat
from corpora.formats.items import ItemsFormat
from corpora.formats.multiwoz import MultiWOZFormat
from corpora.formats.schema_guided import SchemaGuidedFormat
from corpora.formats.table import TableFormat
from corpora.formats.table_ratings import load_ratings
from corpora.items import ITEMS_A_PART, Item, ItemSet, System, joined
from corpora.reading import Columns, Description, Reading
from corpora.sampling import sample_items, with_control, with_original
from corpora.sheets import WORKBOOK_SUFFIXES

__all__ = [
    "Columns",
    "Description",
    "Reading",
    "describe",
    "load_in_parts",
    "load_items",
    "load_ratings",
]

# A file has the first format that claims it.
FORMATS: tuple[Format, ...] = (
    MultiWOZFormat(),
    SchemaGuidedFormat(),
    ConvLabFormat(),
    ItemsFormat(),
    ChatFormat(),
    TableFormat(),
)

_DATA_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", *WORKBOOK_SUFFIXES)


def describe(paths: Sequence[Path], split: str | None = None) -> Description:
    """What the files hold, from their first rows. `split` picks one of a workbook's sheets."""
    found = [kind.describe(sources, split) for kind, sources in _by_format(paths).items()]
    # Only a table needs the user's help.
    main = next((description for description in found if description.columns), found[0])
    return replace(main, label=" and ".join(description.label for description in found))


def load_items(
    paths: Sequence[Path],
    reading: Reading = Reading(),  # noqa: B008 - frozen
    corpus: Path | None = None,
    *,
    unpaired: bool = False,
) -> ItemSet:
    """Every item or an InputError. `corpus` is the MultiWOZ that prediction files reply to.

    `unpaired` allows systems that share no item, as when whole conversations are rated singly.
    """
    return joined(load_in_parts(paths, reading, corpus, unpaired=unpaired))


def load_in_parts(
    paths: Sequence[Path], reading: Reading, corpus: Path | None = None, *, unpaired: bool = False
) -> Iterator[ItemSet]:
    """As `load_items`, but an InputError may come after any part.

    There is only one part where an item depends on later ones: for a sample, for a control, and
    when several files are joined.
    """
    load, groups = Load(reading, corpus), _by_format(paths)
    (first, sources), *others = groups.items()
    whole = others or sources[1:] or first.is_corpus or reading.count or reading.control
    gathering = load.gathering
    for kind, sources in groups.items():
        for found in kind.read(sources, load):
            if not whole and len(gathering) and len(gathering) % ITEMS_A_PART == 0:
                yield _finished(gathering.take(), load)
            gathering.add(*found)
    pool = gathering.take()
    if not (unpaired or gathering.paired) and len(pool.systems) > 1 and len(gathering) > 1:
        raise InputError(
            "no item has replies from two systems; replies belong together when they have "
            "the same id or, without ids, the same context",
            ", ".join(map(str, paths)),
        )
    if not pool.items:
        raise InputError("holds no items", paths[0])
    yield _finished(pool, load)


def _finished(pool: ItemSet, load: Load) -> ItemSet:
    reading = load.reading
    items, systems = _sample(pool, reading), dict(pool.systems)
    for name in ("original", "control"):
        if getattr(reading, name) and name in map(str.casefold, systems):
            raise InputError(f"the files already have a system named {name}")
    if reading.original:
        items, systems["original"] = with_original(items, "original"), System("reference")
    if reading.control:
        items = with_control(items, "control", pool.items, Random(f"{reading.seed}/control"))
        systems["control"] = System("control", {"seed": reading.seed})
    return ItemSet(list(map(load.finish, items)) if load.finish else items, systems, pool.notes)


def _sample(pool: ItemSet, reading: Reading) -> list[Item]:
    if reading.count is None:
        return pool.items
    complete = [item for item in pool.items if len(item.replies) == len(pool.systems)]
    items = complete if len(complete) >= reading.count else pool.items
    return sample_items(items, reading.count, Random(reading.seed))


def _by_format(paths: Sequence[Path]) -> dict[Format, list[Source]]:
    if not paths:
        raise InputError("no file was given")
    sources = list(dict.fromkeys(source for path in paths for source in sources_in(path)))
    groups: dict[Format, list[Source]] = {}
    for kind in FORMATS:
        packed = [source for source in sources if source.path not in paths or source.member]
        if any(found.is_corpus for found in groups):
            passed = set(packed)
        else:
            passed = {source for source in packed if source.suffix not in _DATA_SUFFIXES}
        mine = {s for s in sources if (kind.is_corpus or s not in passed) and kind.claims(s)}
        if mine:
            groups[kind] = [s for s in sources if s in mine or kind.accompanies(s)]
            sources = [source for source in sources if source not in groups[kind]]
    if not groups:
        raise InputError("holds no table, JSON or corpus that can be read", paths[0])
    return groups
