"""The project's own items files."""

from collections.abc import Sequence

from corpora.files import Source
from corpora.formats.base import Format, Load
from corpora.items_file import KEYS, add_items
from corpora.records import first_record


class ItemsFormat(Format):
    key = "items"
    label = "Rejoinder items"

    def claims(self, source: Source) -> bool:
        record = first_record(source)
        return {"id", "context"} <= record.keys() and ("replies" in record or record.keys() <= KEYS)

    def add(self, sources: Sequence[Source], load: Load) -> None:
        for source in sources:
            answered = bool(first_record(source).get("replies"))
            add_items(source, load.gathering, need_replies=answered)
