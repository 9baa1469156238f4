"""Reports from rows written in a test."""

import json

from corpora.config import StudyConfig
from corpora.judgments import judgments_from
from corpora.tables import Table
from metrics.statistics.build import Evidence, build_report

COLUMNS = ("item", "system", "annotator", "overall")
PAIRED = ("item", "annotator", "left", "right", "overall")


def report_of(rows, columns=COLUMNS, scores=None, **config):
    table = Table.of("table", columns, (dict(zip(columns, row, strict=True)) for row in rows))
    config = StudyConfig(**config)
    return build_report(Evidence(judgments_from(table, config), config, scores or {}))


def overall(rows, columns=COLUMNS, scores=None, **config):
    return report_of(rows, columns, scores, **config).criteria["overall"]


def rows_of(sample):
    columns = (sample.item, sample.system, sample.annotator, sample.value)
    return [(f"i{i}", f"s{s}", f"a{a}", v) for i, s, a, v in zip(*columns, strict=True)]


def vote_rows(votes):
    words = {1: "left", 0: "tie", -1: "right"}
    columns = (votes.item, votes.annotator, votes.left, votes.right, votes.value)
    return [
        (f"i{i}", f"a{a}", f"s{x}", f"s{y}", words[v])
        for i, a, x, y, v in zip(*columns, strict=True)
    ]


def check_figures_or_reasons(report):
    leaves = numbers(json.loads(report.model_dump_json()))
    for (*place, key), value in leaves.items():
        if key in ("value", "low", "high") and (*place, "value") in leaves:
            if value is None:
                assert leaves[(*place, "reason")]
            elif key != "value":
                assert (leaves[(*place, "value")] - value) * (1 if key == "low" else -1) > -1e-9


def numbers(value, path=()):
    """Every leaf of a JSON value, by its path."""
    if isinstance(value, dict | list):
        entries = value.items() if isinstance(value, dict) else enumerate(value)
        return {
            p: leaf for key, entry in entries for p, leaf in numbers(entry, (*path, key)).items()
        }
    return {path: value}
