import json
import re
from pathlib import Path
from typing import Any

from django.core.management import CommandParser
from tabulate import tabulate

from annotation.management.base import RejoinderCommand, add_output, format_of
from annotation.management.waiting import progress_bar
from annotation.reports.exports import score_table
from corpora.errors import InputError
from corpora.items import ItemSet
from corpora.items_file import read_items
from corpora.multiwoz.predictions import read_predictions
from corpora.multiwoz.reader import MultiWOZ
from corpora.ratings_file import ReplyScores
from corpora.tables import read_text
from metrics.automatic.registry import METRICS, check_names, load_metric
from metrics.automatic.scoring import NO_REFERENCES, score_replies, score_systems
from metrics.statistics.wording import counted

FORMATS = ("table", "json", "csv", "jsonl")

_PREDICTIONS = re.compile(r'\s*\{\s*"[A-Za-z]+\d+(\.json)?"\s*:\s*\[')

Systems = dict[str, dict[str, dict[str, Any]]]


class Command(RejoinderCommand):
    help = "Compute automatic metrics for an items file, or for MultiWOZ prediction files."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("replies", type=Path, nargs="+")
        parser.add_argument(
            "--metrics",
            default="bleu,meteor",
            help=f"any of {','.join(METRICS)} (default: bleu,meteor)",
        )
        parser.add_argument("--corpus", type=Path, help="MultiWOZ, for prediction files")
        parser.add_argument("--db", type=Path, help="folder of *_db.json, if not with the corpus")
        parser.add_argument("--bertscore-model", metavar="NAME", help="default: roberta-large")
        parser.add_argument(
            "--format",
            choices=FORMATS,
            help="table and json give each system's score; csv and jsonl give each reply's",
        )
        add_output(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        names = check_names(options["metrics"].split(","))
        if not names:
            raise InputError(f"name at least one of the metrics {', '.join(METRICS)}")
        item_set, suffix = self._read(options)
        by_reply: ReplyScores = {name: {} for name in names}
        systems: Systems = {system: {} for system in item_set.systems}
        for name in names:
            model = options.get(f"{name}_model")
            metric = load_metric(name, **({"model": model} if model else {}))
            with progress_bar(METRICS[name].label) as show:
                for chunk in score_replies(metric, item_set.items, show):
                    by_reply[name] |= chunk
            found = score_systems(metric, item_set.items, by_reply[name])
            for system, scores in systems.items():
                scores[name] = {"value": None, "reason": NO_REFERENCES}
                if score := found.get(system):
                    scores[name] = score.model_dump() | {"signature": score.signature + suffix}

        kind = format_of(options, FORMATS)
        if kind == "table":
            result = _table(systems, names)
        elif kind == "json":
            result = json.dumps({"systems": systems}, indent=1, ensure_ascii=False) + "\n"
        else:
            result = score_table(by_reply, kind).decode()
        self.deliver(result, options["output"])

    def _read(self, options: dict[str, Any]) -> tuple[ItemSet, str]:
        """The items, and what a signature must add about where their references came from."""
        path, *more = options["replies"]
        if options["corpus"]:
            found = read_predictions([path, *more], MultiWOZ(options["corpus"], options["db"]))
            for system, missing in found.missing.items():
                if missing:
                    left_out = counted(len(missing), "turn")
                    self.say(f"{system} lacks {left_out} of the split, such as {missing[0]}.")
            return found.item_set, f"|{found.gold.signature}"
        if more or (path.suffix == ".json" and _PREDICTIONS.match(read_text(path))):
            raise InputError("give one items file, or MultiWOZ predictions with --corpus", path)
        item_set = read_items(path)
        bare = sum(not item.references for item in item_set.items)
        if bare == len(item_set.items):
            raise InputError("no item has a `reference`, which these metrics compare with", path)
        if bare:
            self.say(f"Left out {counted(bare, 'item')} with no reference.")
        return item_set, ""


def _table(systems: Systems, names: list[str]) -> str:
    rows = [
        [system, *(scores[name]["value"] for name in names)] for system, scores in systems.items()
    ]
    headers = ["system", *(METRICS[name].label for name in names)]
    table = tabulate(rows, headers, floatfmt=".2f", missingval="-", disable_numparse=[0])
    signatures = dict.fromkeys(s[name].get("signature") for name in names for s in systems.values())
    return "\n".join([table, "", *filter(None, signatures), ""])
