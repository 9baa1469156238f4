import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management import CommandParser
from tabulate import tabulate

from annotation.actions.locking import check_hosted
from annotation.actions.scores import ScoreCache, add_metrics, choose_options
from annotation.jobs.score import refresh_scores
from annotation.management.base import (
    RejoinderCommand,
    add_fields,
    add_output,
    format_of,
    from_fields,
)
from annotation.management.replies import read_replies
from annotation.management.waiting import progress_bar
from annotation.queries.scoring import inputs_of, with_usr_folder
from annotation.queries.studies import study_named
from annotation.storage.migrating import migrate_if_needed
from corpora.config import StudyConfig, with_preset
from corpora.config_file import read_config
from corpora.errors import InputError
from corpora.presets import PRESETS, THESIS_RUBRIC
from corpora.progress import Progress
from corpora.sources import load_ratings
from corpora.wording import counted
from metrics.automatic.base import Inputs
from metrics.automatic.options import MetricOptions
from metrics.automatic.registry import METRICS, check_names, entry_of, for_rubric
from metrics.automatic.scoring import Scores, Scoring, spread_over
from metrics.automatic.usr.data import overall_ratings

FORMATS = ("table", "json", "csv", "jsonl")

Compute = Callable[[str, Progress], Scores]


class Command(RejoinderCommand):
    help = "Compute automatic metrics for files of replies or predictions, or for a study."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("replies", type=Path, nargs="*", help="any files that `create` reads")
        parser.add_argument("--metrics", default="bleu,meteor", help="default: bleu,meteor")
        parser.add_argument("--list", action="store_true", help="show every metric, and stop")
        parser.add_argument("--study", help="score this study, and keep the scores and options")
        parser.add_argument("--config", type=Path, help="study.toml, for the judge's rubric")
        parser.add_argument("--rubric", choices=PRESETS, help="or a preset (default: thesis)")
        parser.add_argument("--ratings", type=Path, help="the ratings that USR is fitted to")
        parser.add_argument(
            "--fresh", action="store_true", help="do not reuse models' cached scores"
        )
        add_fields(parser, MetricOptions)
        parser.add_argument(
            "--format",
            choices=FORMATS,
            help="table and json give each system's score; csv and jsonl give each reply's",
        )
        add_output(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if options["list"]:
            self.deliver(_listing(), options["output"])
            return
        if not (asked := check_names(options["metrics"].split(","))):
            raise InputError("name at least one metric; `rejoinder score --list` shows them all")
        if bool(options["replies"]) == bool(options["study"]):
            raise InputError("name either files of replies, or a study with --study")
        prepare = self._for_study if options["study"] else self._for_files
        scoring, compute = prepare(asked, from_fields(MetricOptions, options), options)
        names = for_rubric(asked, scoring.inputs.rubric)
        lacking = {name: cause for name in names if (cause := scoring.lacking(name))}
        messages = [f"{entry_of(n).label} cannot be computed: {c}" for n, c in lacking.items()]
        if len(lacking) == len(names):
            raise InputError(messages[0])
        for message in messages:
            self.say(f"{message}.")
        for name in (name for name in names if name not in lacking):
            scoring.signature(name)  # Refuse a wrong model before any long work.
        found = {}
        for name in names:
            if name in lacking:
                found[name] = Scores({}, {}, dict.fromkeys(scoring.systems, lacking[name]))
                continue
            with progress_bar(entry_of(name).label) as show:
                found[name] = compute(name, show)
        self._remark(scoring, {name: found[name] for name in found if name not in lacking})
        self.deliver(_render(scoring, found, format_of(options, FORMATS)), options["output"])

    def _for_files(
        self, names: list[str], chosen: MetricOptions, options: dict[str, Any]
    ) -> tuple[Scoring, Compute]:
        config = read_config(options["config"]) if options["config"] else StudyConfig()
        config = with_preset(config, options["rubric"]) if options["rubric"] else config
        item_set, predictions = read_replies(options["replies"], chosen, names, self.say)
        for note in item_set.notes:
            self.say(note)
        ratings = {}
        if options["ratings"]:
            ratings = overall_ratings(load_ratings(options["ratings"], None, config.criteria))
        cache = None
        if any(entry_of(name).needs_model for name in names):
            migrate_if_needed()
            chosen, cache = with_usr_folder(chosen), ScoreCache(fresh=options["fresh"])
        rubric = config.criteria or THESIS_RUBRIC
        scoring = Scoring(Inputs(item_set.items, chosen, rubric, ratings.copy, predictions), cache)
        return scoring, scoring.score

    def _for_study(
        self, names: list[str], chosen: MetricOptions, options: dict[str, Any]
    ) -> tuple[Scoring, Compute]:
        if own := [key for key in ("config", "rubric", "ratings") if options[key]]:
            raise InputError(f"a study has its own rubric and ratings; leave out --{own[0]}")
        migrate_if_needed()
        check_hosted(study := study_named(options["study"]))
        given = {
            key: str(Path(options[key]).resolve()) if _is_place(key, options[key]) else value
            for key, value in chosen.model_dump(mode="json").items()
            if options[key] is not None
        }
        scoring = Scoring(inputs_of(study, names, given), ScoreCache(fresh=options["fresh"]))
        refresh = partial(refresh_scores, study, scoring, fresh=options["fresh"])

        def compute(name: str, progress: Progress) -> Scores:
            found = refresh(name, progress)
            choose_options(study, given)
            add_metrics(study, [name])
            return found

        return scoring, compute

    def _remark(self, scoring: Scoring, found: dict[str, Scores]) -> None:
        remarks: dict[str, list[str]] = {}
        for name, scores in found.items():
            entry, own = entry_of(name), scores.systems.values()
            said = [f"no score for {system}: {cause}" for system, cause in scores.undefined.items()]
            if count := scoring.left_out(name):
                needed = " or ".join(need.name for need in entry.needs if need.held_by)
                said.append(f"left out {counted(count, 'reply')} with no {needed}")
            if count := sum(score.truncated for score in own):
                said.append(f"the model read only part of the text for {counted(count, 'reply')}")
            if count := sum(score.missing for score in own):
                said.append(f"{count:,} {entry.missing}")
            for remark in said:
                remarks.setdefault(remark, []).append(entry.label)
        for remark, labels in remarks.items():
            self.say(f"{', '.join(labels)}: {remark}.")


def _is_place(key: str, text: str) -> bool:
    return key in ("corpus", "db") or (key.endswith("_model") and Path(text).is_dir())


def _render(scoring: Scoring, found: dict[str, Scores], kind: str) -> str:
    if kind in ("csv", "jsonl"):
        from annotation.reports.exports import score_table  # It is slow to import.

        keys = [(item.id, system) for item in scoring.inputs.items for system in item.replies]
        by_reply = {
            name: scores.replies if entry_of(name).by_reply else spread_over(keys, scores.systems)
            for name, scores in found.items()
        }
        return score_table(by_reply, kind).decode()
    gold = scoring.inputs.predictions and scoring.inputs.predictions.gold.signature
    systems: dict[str, dict[str, dict[str, Any]]] = {system: {} for system in scoring.systems}
    for name, scores in found.items():
        for system, cause in scores.undefined.items():
            systems[system][name] = {"value": None, "reason": cause}
        for system, score in scores.systems.items():
            added = f"|{gold}" if gold and gold not in score.signature else ""
            systems[system][name] = score.model_dump() | {"signature": score.signature + added}
    if kind == "json":
        return json.dumps({"systems": systems}, indent=1, ensure_ascii=False) + "\n"
    return _table(systems, list(found))


def _table(systems: dict[str, dict[str, dict[str, Any]]], names: Sequence[str]) -> str:
    rows = [[system, *(own[name]["value"] for name in names)] for system, own in systems.items()]
    headers = ["system", *(entry_of(name).heading for name in names)]
    table = tabulate(rows, headers, floatfmt=".2f", missingval="-", disable_numparse=[0])
    signatures = dict.fromkeys(s[name].get("signature") for name in names for s in systems.values())
    return "\n".join([table, "", *filter(None, signatures), ""])


def _listing() -> str:
    rows = [
        [
            name,
            entry.label,
            "replies" if entry.by_reply else "systems",
            "lower" if entry.lower_is_better else "higher",
            ", ".join(need.name for need in entry.needs),
        ]
        for name, entry in METRICS.items()
    ]
    return tabulate(rows, ["metric", "", "scores", "better", "needs"]) + "\n"
