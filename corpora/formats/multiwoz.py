"""MultiWOZ 2.0 to 2.2, alone or with published systems' prediction files."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from corpora.errors import InputError
from corpora.fields import name_of, storable
from corpora.files import Source
from corpora.formats.base import Format, Load, chosen_split, in_order
from corpora.grounding import SHARED_FORM
from corpora.items import Item, System
from corpora.merging import Found
from corpora.multiwoz.database import Database
from corpora.multiwoz.delexicalise import Delexicaliser
from corpora.multiwoz.files import DATABASE_DOMAINS, CorpusFiles, holds_dialogues
from corpora.multiwoz.goals import goal_items
from corpora.multiwoz.reader import dialogue_items
from corpora.multiwoz.responses import Response, holds_responses, read_responses
from corpora.multiwoz.stand_in import values_database
from corpora.multiwoz.surface import shown
from corpora.predicted import PREDICTIONS
from corpora.reading import Description

_BESIDE = re.compile(r".*(_db|listfile|_acts|ontology|schema|slot_descriptions)\.(json|txt)")

Responses = dict[Source, dict[str, list[Response]]]


class MultiWOZFormat(Format):
    key = "multiwoz"
    label = "MultiWOZ"
    is_corpus = True

    def claims(self, source: Source) -> bool:
        return holds_dialogues(source) or holds_responses(source)

    def accompanies(self, source: Source) -> bool:
        return bool(_BESIDE.fullmatch(source.name))

    def describe(self, sources: Sequence[Source], split: str | None) -> Description:
        systems = ", ".join(source.place.stem for source in sources if holds_responses(source))
        files = _corpus_among(sources)
        if files is None:
            return Description(self.key, f"MultiWOZ predictions of {systems}", needs_corpus=True)
        if systems:  # They decide the split.
            return Description(self.key, f"MultiWOZ with the predictions of {systems}")
        return Description(self.key, self.label, splits=in_order(files.splits))

    def read(self, sources: Sequence[Source], load: Load) -> Iterator[Found]:
        responses = {s: read_responses(s) for s in sources if holds_responses(s)}
        files = _corpus_among(sources) or (CorpusFiles(load.corpus) if load.corpus else None)
        if files is None:
            cause = "holds replies but no dialogues; add the MultiWOZ corpus that they reply to"
            raise InputError(cause, str(next(iter(responses))))
        if responses:
            source, dialogues = _answered(files, responses)
        else:
            split = chosen_split(files.splits, load.reading.split, files.path)
            source, dialogues = files.dialogues(split)
        if load.reading.goals:
            for item in goal_items(dialogues, str(source)):
                yield item, str(source), None
            return
        if files.has_database:
            database = Database({name: files.table(name) for name in DATABASE_DOMAINS})
            delexicaliser = Delexicaliser(database)
        else:
            database, delexicaliser = None, Delexicaliser(values_database(dialogues))
            load.gathering.notes.append(
                "The corpus has no database (such as hotel_db.json), so items have no database "
                "result."
            )
        systems = _systems(responses)
        for name, dialogue in dialogues.items():
            for turn, item in enumerate(dialogue_items(name, dialogue, delexicaliser, database)):
                for system, file in systems.items():
                    if turn < len(given := responses[file].get(name, ())):
                        item.replies[system], predicted = given[turn]
                        if predicted:
                            item.grounding.setdefault(PREDICTIONS, {})[system] = predicted
                if item.replies or not systems:
                    yield item, str(source), None
        for system, file in systems.items():
            load.gathering.declared[system] = System("model", {"file": file.place.name})
            if strangers := sorted(responses[file].keys() - dialogues.keys()):
                load.gathering.notes.append(
                    f"{system} replies to {len(strangers):,} dialogues that the corpus lacks, "
                    f"such as {strangers[0]}; they are left out."
                )
        if responses:
            # Cached, as systems repeat themselves a lot.
            load.finish = partial(
                _finish, surface=cache(partial(shown, delexicalise=delexicaliser))
            )


def _finish(item: Item, surface: Callable[[str, str], str]) -> Item:
    """Gives an item's replies and its reference one surface form."""
    try:
        storable(item.grounding, "state")
    except ValueError as error:
        raise InputError(f"in dialogue {item.dialogue}, {error}") from error
    domain = item.grounding.get("domain", "")
    return replace(
        item,
        replies={system: surface(text, domain) for system, text in item.replies.items()},
        references=tuple(surface(text, domain) for text in item.references),
        grounding=item.grounding | {SHARED_FORM: True},
    )


def _corpus_among(sources: Sequence[Source]) -> CorpusFiles | None:
    held = [source for source in sources if holds_dialogues(source)]
    if not held:
        return None
    files = CorpusFiles(held[0].path, given=sources)
    for source in held:
        if source.name not in {used.name for used in files.sources.values()}:
            raise InputError("is of another copy of MultiWOZ; give only one", str(source))
    return files


def _answered(files: CorpusFiles, responses: Responses) -> tuple[Source, dict[str, Any]]:
    """The dialogues that the systems reply to, which must be of one split."""
    first, *_ = responses
    for split in in_order(files.splits):
        source, dialogues = files.dialogues(split)
        if not dialogues.keys().isdisjoint(responses[first]):
            break
    else:
        raise InputError("none of its dialogues is in the corpus", str(first))
    # A corpus file may be a sample, or one of several parts.
    for file, found in responses.items():
        if dialogues.keys().isdisjoint(found):
            raise InputError(f"none of its dialogues is in the corpus's {split} split", str(file))
        for name in (name for name in found if name in dialogues):
            if len(found[name]) > (most := len(dialogues[name]["log"]) // 2):
                cause = f"has {len(found[name])} responses for its {most} system turns"
                raise InputError(f"dialogue {name} {cause}", str(file))
    wanted = {name for found in responses.values() for name in found}
    return source, {name: dialogue for name, dialogue in dialogues.items() if name in wanted}


def _systems(responses: Responses) -> dict[str, Source]:
    systems: dict[str, Source] = {}
    for source in responses:
        try:
            name = name_of(source.place.stem, "system")
        except ValueError as error:
            raise InputError(str(error), str(source)) from error
        if systems.setdefault(name, source) != source:
            cause = "two prediction files have the same name, which is also the system's"
            raise InputError(cause, str(source))
    return systems
