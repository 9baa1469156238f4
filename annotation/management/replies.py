"""Reads the files that `score` is given, and sets them beside their corpus."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from corpora.errors import InputError
from corpora.files import Source
from corpora.items import ItemSet
from corpora.multiwoz.predictions import Predictions, as_predictions, read_predictions
from corpora.multiwoz.reader import MultiWOZ
from corpora.multiwoz.responses import holds_responses
from corpora.sources import describe, load_items
from corpora.tracked import read_tracked
from corpora.wording import counted
from metrics.automatic import needs
from metrics.automatic.options import MetricOptions
from metrics.automatic.registry import entry_of

_WITHOUT_THE_DIALOGUES = {needs.REFERENCES, needs.CORPUS, needs.MODEL}


def read_replies(
    paths: Sequence[Path], options: MetricOptions, names: Sequence[str], say: Callable[[str], None]
) -> tuple[ItemSet, Predictions | None]:
    responses = [path.is_file() and holds_responses(Source(path)) for path in paths]
    if options.corpus is None:
        if any(responses):
            raise InputError(
                "name the MultiWOZ that it replies to with --corpus", paths[responses.index(True)]
            )
        return load_items(paths), None
    if not any(responses) and describe([options.corpus]).format != "multiwoz":
        return read_tracked(paths, options.corpus), None
    corpus = MultiWOZ(options.corpus, options.db)
    if any(responses):
        found = read_predictions(paths, corpus)
    else:
        found = as_predictions(load_items(paths), corpus, paths[0])
    for system, missing in found.missing.items():
        if missing:
            turns = counted(len(missing), "turn")
            say(f"{system} lacks {turns} of the split, such as {missing[0]}.")
    if all(set(entry_of(name).needs) <= _WITHOUT_THE_DIALOGUES for name in names):
        return found.item_set, found
    whole = {item.id: item for item in corpus.items(found.gold.split)}
    items = [
        replace(item, context=item.context or own.context, grounding=own.grounding | item.grounding)
        for item in found.item_set.items
        if (own := whole[item.id.upper()])
    ]
    return replace(found.item_set, items=items), found
