"""The results of simulations and extrinsic evaluations, for the terminal and the dashboard."""

from typing import Any

from annotation.reports.cells import Cell, Column, ReportTable, columns
from generation.extrinsic_settings import DIFFERENCES, MODELS
from metrics.statistics.estimate import Estimate

KINDS = ("self_chat", "target_guided", "extrinsic")

_SCORES = {"inform": "Inform", "success": "Success", "bleu": "BLEU", "combined": "Combined"}


def experiment_tables(kind: str, result: dict[str, Any]) -> list[ReportTable]:
    if kind == "extrinsic":
        return _extrinsic(result)
    return [_steering(result)] if kind == "target_guided" else []


def published(result: dict[str, Any]) -> dict[str, Any]:
    """Without what only the server and the job's page need."""
    return {key: value for key, value in result.items() if key not in ("items", "first")}


def _steering(result: dict[str, Any]) -> ReportTable:
    rows = result["figures"]
    headings = {
        "success": Column("Success"),
        "turns": Column("Turns"),
        "difference": Column("Difference"),
        "either_success": Column("Said by either"),
        "either_turns": Column("Turns to that"),
    }
    compared = f" The difference is in success, from {rows[0][0]}."
    if len(rows) == 1:
        del headings["difference"]
        compared = ""

    def cell(row: dict[str, Any], key: str) -> Cell:
        found = Estimate(**row[key]) if key in row else ""
        return Cell(found, 1, percent="turns" not in key)

    return ReportTable(
        key="steering",
        title="Reaching the target",
        caption=f"A conversation succeeds when the user says the target within {result['turns']} "
        "of the system's messages. Turns are the mean number of those, among the successes."
        f"{compared} Intervals are 95%.",
        columns=[*columns(("System", "Conversations")), *headings.values()],
        rows=[
            [Cell(name), Cell(row["success"]["n"], 0), *(cell(row, key) for key in headings)]
            for name, row in rows
        ],
    )


def _extrinsic(result: dict[str, Any]) -> list[ReportTable]:
    figures, models = result["figures"], result["models"]

    def scores(key: str) -> list[Cell]:
        return [Cell(Estimate(**figures[key][name]), 1) for name in _SCORES]

    dialogues = figures["real"]["combined"]["n"]
    each = ReportTable(
        key="models",
        title="The three models",
        caption=f"Greedy replies to {dialogues:,} test dialogues, with 95% intervals from "
        "resampling them. Combined is BLEU plus the mean of Inform and Success.",
        columns=columns(("Trained on", "Turns", "Steps", *_SCORES.values())),
        rows=[
            [Cell(key), Cell(models[key]["turns"], 0), Cell(models[key]["steps"], 0), *scores(key)]
            for key in MODELS
        ],
    )
    differences = ReportTable(
        key="differences",
        title="Differences",
        caption="Paired on the same resamples. Each model was trained once, so the intervals "
        "leave out the luck of training.",
        columns=columns(("Comparison", *_SCORES.values())),
        rows=[[Cell(f"{a} − {b}"), *scores(f"{a}-{b}")] for a, b in DIFFERENCES],
    )
    return [each, differences]
