"""The report's tables about annotators, and about what swayed them."""

from collections.abc import Iterator

from annotation.reports.cells import Cell, Column, ReportTable, columns
from annotation.reports.tables import RULES, criterion_columns
from metrics.statistics.report import Report


def annotator_tables(report: Report) -> Iterator[ReportTable]:
    if report.annotators:
        yield _annotators(report)
    if report.pairwise:
        title, heading = "Side and length", "For the side that is"
        labels = {"side": "on the left", "length": "twice as long"}
        caption = "The share of votes for that side less the share against, with the systems"
    else:
        title, heading = "Position and length", "For a reply that is"
        labels = {"position": "one place further down", "length": "twice as long"}
        caption = "The change in rating, within a page and with the system"
    yield ReportTable(
        "effects",
        title,
        f"{caption} held equal. The p-values are not adjusted.",
        [Column(heading), *criterion_columns(report)],
        [
            [Cell(label)]
            + [Cell(c.effects[key], 3, p=c.effects[key].p) for c in report.criteria.values()]
            for key, label in labels.items()
        ],
    )


def _annotators(report: Report) -> ReportTable:
    main, ruled = report.main_criterion, bool(report.exclusion_rules)
    if report.pairwise:
        lean = "Picks left"
        caption = (
            "Agreement is the correlation with the mean vote of the others who judged the same "
            "pairs. Picks left leaves out ties. Straight-lining is the share of an annotator's "
            "most frequent answer: left, right or tie."
        )
    else:
        lean = "Severity"
        caption = (
            "Agreement is Pearson's r with the mean of the others who rated the same replies, and "
            "severity is how far below that mean the annotator rates. A page is straight-lined "
            "when all its replies got the same ratings."
        )
    names = ["Annotator", "Pages", "Seconds a page", "Agreement", lean, "Straight-lining"]
    return ReportTable(
        "annotators",
        f"Annotators, on {report.criteria[main].name}",
        caption,
        columns([*names, "Control below reference", *["Left out for"] * ruled]),
        [
            [
                *(Cell(name), Cell(found.pages, 0), Cell(found.seconds, 0)),
                Cell(found.agreement[main]),
                Cell(found.left, percent=True) if found.left else Cell(found.severity[main]),
                Cell(found.straight_lining, percent=True),
                Cell(found.control_below_reference, percent=True),
                *[Cell(", ".join(RULES[rule] for rule in found.excluded_by))] * ruled,
            ]
            for name, found in report.annotators.items()
        ],
        for_paper=False,
    )
