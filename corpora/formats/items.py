"""The project's own items files."""

from collections.abc import Iterator, Sequence

from corpora.files import Source
from corpora.formats.base import Format, Load
from corpora.items_file import KEYS, items_in
from corpora.merging import Found
from corpora.records import first_record


class ItemsFormat(Format):
    key = "items"
    label = "Rejoinder items"

    def claims(self, source: Source) -> bool:
        record = first_record(source)
        return {"id", "context"} <= record.keys() and ("replies" in record or record.keys() <= KEYS)

    def read(self, sources: Sequence[Source], load: Load) -> Iterator[Found]:
        for source in sources:
            answered = bool(first_record(source).get("replies"))
            yield from items_in(source, load.gathering.declared, need_replies=answered)
