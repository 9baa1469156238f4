"""The report's tables about systems and annotators."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from annotation.reports.cells import Cell, Column, ReportTable, columns
from metrics.statistics.estimate import Estimate
from metrics.statistics.report import Ranking, Report

AGREEMENT = {
    "fleiss_kappa": "Fleiss' κ",
    "fleiss_kappa_common": "Fleiss' κ, common items",
    "alpha_ordinal": "Krippendorff's α, ordinal",
    "alpha_nominal": "Krippendorff's α, nominal",
    "alpha_interval": "Krippendorff's α, interval",
    "gwet_ac1": "Gwet's AC1",
    "gwet_ac2": "Gwet's AC2",
    "raw_agreement": "Raw agreement",
    **{f"icc_{form}_{raters}": f"ICC({form},{raters})" for raters in "1k" for form in "123"},
}
RULES = {
    "min_seconds": "too fast",
    "min_agreement": "low agreement",
    "max_straight_lining": "straight-lining",
    "min_control_below_reference": "control not below reference",
}


def system_label(report: Report, name: str) -> str:
    role = report.systems[name].role
    return name if role in ("model", name.lower()) else f"{name} ({role})"


def system_order(report: Report) -> list[str]:
    """Models from best to worst, then the reference, then the controls."""
    rank = {"model": 0, "reference": 1, "control": 2}
    return sorted(report.systems, key=lambda name: rank[report.systems[name].role])


def system_tables(report: Report) -> Iterator[ReportTable]:
    yield _means(report, report.criteria, "means", "Mean ratings")
    if len(report.systems) > 1:
        yield _differences(report, report.criteria, "differences", "Paired differences")
        yield ReportTable(
            "ranks",
            "Rank ranges",
            "The places that each system could hold, given which pairs can be told apart.",
            [Column("System"), *_criteria(report)],
            [
                [Cell(system_label(report, name))]
                + [Cell(_places(criterion, name)) for criterion in report.criteria.values()]
                for name in system_order(report)
            ],
        )


def fault_tables(report: Report) -> Iterator[ReportTable]:
    if not report.faults:
        return
    by_tag = list(report.faults.values())
    yield ReportTable(
        "faults",
        "Fault tags",
        "How many judgments of each system's replies carry each tag. Tagging is optional, so these "
        "are the faults that annotators chose to point out.",
        columns(["System", "Judgments", *report.faults]),
        [
            [Cell(system_label(report, name)), Cell(by_tag[0][name].n, 0)]
            + [Cell(tallies[name].count, 0) for tallies in by_tag]
            for name in system_order(report)
            if name in by_tag[0]
        ],
    )


def agreement_tables(report: Report) -> Iterator[ReportTable]:
    yield _agreement(report, report.criteria, "agreement", "Agreement between annotators")
    main = report.criteria[report.main_criterion]
    if main.disputed:
        has_text = main.disputed[0].text is not None
        yield ReportTable(
            "disputed",
            f"Most disputed replies, on {main.name}",
            "Those whose ratings have the largest standard deviation.",
            columns(["Item", "System", *["Reply"] * has_text, "Ratings", "Deviation"]),
            [
                [Cell(reply.item), Cell(", ".join(reply.systems))]
                + [Cell(reply.text or "")] * has_text
                + [Cell(_tally(reply.ratings)), Cell(reply.deviation)]
                for reply in main.disputed
            ],
            for_paper=False,
        )


def annotator_tables(report: Report) -> Iterator[ReportTable]:
    main = report.main_criterion
    if report.annotators:
        names = ["Annotator", "Pages", "Seconds a page", "Agreement", "Severity", "Straight-lining"]
        ruled = bool(report.exclusion_rules)
        yield ReportTable(
            "annotators",
            f"Annotators, on {report.criteria[main].name}",
            "Agreement is Pearson's r with the mean of the others who rated the same replies, and "
            "severity is how far below that mean the annotator rates. A page is straight-lined "
            "when all its replies got the same ratings.",
            columns([*names, "Control below reference", *["Left out for"] * ruled]),
            [
                [
                    *(Cell(name), Cell(found.pages, 0), Cell(found.seconds, 0)),
                    *(Cell(found.agreement[main]), Cell(found.severity[main])),
                    Cell(found.straight_lining, percent=True),
                    Cell(found.control_below_reference, percent=True),
                    *[Cell(", ".join(RULES[rule] for rule in found.excluded_by))] * ruled,
                ]
                for name, found in report.annotators.items()
            ],
            for_paper=False,
        )
    yield ReportTable(
        "effects",
        "Position and length",
        "The change in rating, within a page and with the system held equal. The p-values are "
        "not adjusted.",
        [Column("For a reply that is"), *_criteria(report)],
        [
            [Cell(label)]
            + [Cell(c.effects[key], 3, p=c.effects[key].p) for c in report.criteria.values()]
            for key, label in (("position", "one place further down"), ("length", "twice as long"))
        ],
    )
    unruled = {
        key: c.without_exclusions for key, c in report.criteria.items() if c.without_exclusions
    }
    if unruled:
        for table, key, title in (
            (_means, "means", "Mean ratings"),
            (_differences, "differences", "Paired differences"),
            (_agreement, "agreement", "Agreement"),
        ):
            yield table(
                report, unruled, f"{key}-without-rules", f"{title}, without the exclusion rules"
            )


def side_by_side(reports: Sequence[Report]) -> Iterator[ReportTable]:
    """Agreement and means in several studies, such as a pilot and the main one."""
    names = {key: c.name for report in reports for key, c in report.criteria.items()}
    absent = Estimate.undefined("not in this study")
    titles = [r.title + (" (simulated)" if r.simulated else "") for r in reports]
    coefficients = ["fleiss_kappa", "fleiss_kappa_common", "alpha_ordinal", "gwet_ac2"]
    systems = dict.fromkeys(name for report in reports for name in system_order(report))
    for key, title, label, parts in (
        ("agreement", "Agreement", "Coefficient", {c: AGREEMENT[c] for c in coefficients}),
        ("systems", "Mean ratings", "System", {name: name for name in systems}),
    ):
        rows = []
        for criterion, name in names.items():
            found = [report.criteria.get(criterion) for report in reports]
            scales = dict.fromkeys(f"{c.low:g} to {c.high:g}" for c in found if c)
            heading = Cell(f"{name} ({'; '.join(scales)})")
            rows += [
                [heading, Cell(part_name)]
                + [Cell(getattr(c, key).get(part, absent) if c else absent) for c in found]
                for part, part_name in parts.items()
            ]
        caption = (
            "Figures on different scales, or from different items, are not directly comparable."
        )
        heads = columns(["Criterion", label, *titles])
        yield ReportTable(f"beside-{key}", f"{title}, side by side", caption, heads, rows, 2)


def _criteria(report: Report) -> list[Column]:
    return columns(criterion.name for criterion in report.criteria.values())


def _means(report: Report, found: Mapping[str, Ranking], key: str, title: str) -> ReportTable:
    def cell(ranking: Ranking, name: str) -> Cell:
        models = [e.value for s, e in ranking.systems.items() if report.systems[s].role == "model"]
        mean = ranking.systems[name]
        best = report.systems[name].role == "model" and len(models) > 1 and mean.value is not None
        return Cell(mean, strong=best and abs((mean.value or 0) - (models[0] or 0)) < 1e-9)

    scaled = [Column(c.name, scale=f"{c.low:g} to {c.high:g}") for c in report.criteria.values()]
    return ReportTable(
        key,
        title,
        "The mean of each system's item means, with its 95% interval. The highest among the models "
        "is in bold, whether or not its lead is clear. Compare systems by their paired "
        "differences: these intervals also hold the variation that all systems share.",
        [Column("System"), Column("Items"), *scaled],
        [
            [
                Cell(system_label(report, name)),
                Cell(max(r.systems[name].n for r in found.values()), 0),
            ]
            + [cell(ranking, name) for ranking in found.values()]
            for name in system_order(report)
        ],
    )


def _differences(report: Report, found: Mapping[str, Ranking], key: str, title: str) -> ReportTable:
    by_criterion = []
    for ranking in found.values():
        cells = {}
        for d in ranking.differences:
            for pair, gap in (
                ((d.better, d.worse), d.difference),
                ((d.worse, d.better), d.difference.negated()),
            ):
                cells[pair] = Cell(gap, strong=d.distinguishable, p=d.p_holm)
        by_criterion.append(cells)
    unrated = Cell(Estimate.undefined("no ratings"))
    return ReportTable(
        key,
        title,
        "On the items rated for both systems. Bold pairs can be told apart after Holm's correction "
        "for all pairs on that criterion. The p-values are corrected; the 95% intervals are not.",
        [Column("System"), Column("minus"), *_criteria(report)],
        [
            [*map(Cell, pair), *(cells.get(pair, unrated) for cells in by_criterion)]
            for pair in combinations(system_order(report), 2)
        ],
        labels=2,
    )


def _agreement(report: Report, found: Mapping[str, Ranking], key: str, title: str) -> ReportTable:
    shared = [Cell(r.agreement["raw_agreement"].n, 0) for r in found.values()]
    return ReportTable(
        key,
        title,
        "With 95% intervals, for these annotators on other dialogues. A reply that several systems "
        "wrote counts once. Krippendorff asks for an α of 0.8, or 0.667 at the least, before "
        "single ratings are relied on; means over many need less.",
        [Column("Coefficient"), *_criteria(report)],
        [
            [Cell(label), *(Cell(r.agreement[name], 3) for r in found.values())]
            for name, label in AGREEMENT.items()
        ]
        + [[Cell("Replies rated more than once"), *shared]],
    )


def _places(ranking: Ranking, name: str) -> str:
    if (rank := ranking.ranks.get(name)) is None:
        return "\N{EN DASH}"
    return str(rank.best) if rank.best == rank.worst else f"{rank.best}\N{EN DASH}{rank.worst}"


def _tally(ratings: list[float]) -> str:
    if len(ratings) <= 10:
        return " ".join(f"{rating:g}" for rating in ratings)
    return ", ".join(f"{rating:g} (×{ratings.count(rating)})" for rating in dict.fromkeys(ratings))
