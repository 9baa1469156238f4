"""The report's tables about systems and agreement."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from annotation.reports.cells import Cell, Column, ReportTable, columns
from corpora.wording import plural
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
_BASES = {
    "paired": ("Paired differences", "on the items rated for both systems"),
    "indirect": ("Differences", "through the items that each shares with others"),
    "unpaired": ("Unpaired differences", "between means over different items"),
    "strengths": ("Differences in strength", "from all the comparisons that link the two"),
}


def system_label(report: Report, name: str) -> str:
    role = report.systems[name].role
    return name if role in ("model", name.lower()) else f"{name} ({role})"


def system_order(report: Report) -> list[str]:
    """Models from best to worst, then the reference, then the controls."""
    rank = {"model": 0, "reference": 1, "control": 2}
    return sorted(report.systems, key=lambda name: rank[report.systems[name].role])


def system_tables(report: Report) -> Iterator[ReportTable]:
    yield from _standings(report, report.criteria)
    if len(report.systems) > 1:
        yield _differences(report, report.criteria)
        yield ReportTable(
            "ranks",
            "Rank ranges",
            "The places that each system could hold, given which pairs can be told apart.",
            [Column("System"), *criterion_columns(report)],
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
    yield _agreement(report, report.criteria)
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


def unruled_tables(report: Report) -> Iterator[ReportTable]:
    unruled = {
        key: c.without_exclusions for key, c in report.criteria.items() if c.without_exclusions
    }
    if unruled:
        for table in (
            *_standings(report, unruled),
            _differences(report, unruled),
            _agreement(report, unruled),
        ):
            key, title = f"{table.key}-without-rules", f"{table.title}, without the exclusion rules"
            yield replace(table, key=key, title=title)


def side_by_side(reports: Sequence[Report]) -> Iterator[ReportTable]:
    """Agreement and means in several studies, such as a pilot and the main one."""
    names = {key: c.name for report in reports for key, c in report.criteria.items()}
    absent = Estimate.undefined("not in this study")
    mixed = len({r.pairwise for r in reports}) > 1
    titles = [
        r.title + " (pairwise)" * (mixed and r.pairwise) + " (simulated)" * r.simulated
        for r in reports
    ]
    coefficients = ["fleiss_kappa", "fleiss_kappa_common", "alpha_ordinal", "gwet_ac2"]
    kinds = dict.fromkeys("strengths" if r.pairwise else "mean ratings" for r in reports)
    systems = dict.fromkeys(name for report in reports for name in system_order(report))
    for key, field, title, label, parts in (
        (
            "agreement",
            "agreement",
            "Agreement",
            "Coefficient",
            {c: AGREEMENT[c] for c in coefficients},
        ),
        (
            "systems",
            "standing",
            " and ".join(kinds).capitalize(),
            "System",
            {name: name for name in systems},
        ),
    ):
        rows = []
        for criterion, name in names.items():
            found = [report.criteria.get(criterion) for report in reports]
            scales = dict.fromkeys(c.scale or "compared" for c in found if c)
            heading = Cell(f"{name} ({'; '.join(scales)})")
            rows += [
                [heading, Cell(part_name)]
                + [Cell(getattr(c, field).get(part, absent) if c else absent) for c in found]
                for part, part_name in parts.items()
            ]
        caption = (
            "Figures on different scales, or from different items, are not directly comparable."
        )
        heads = columns(["Criterion", label, *titles])
        yield ReportTable(f"beside-{key}", f"{title}, side by side", caption, heads, rows, 2)


def criterion_columns(report: Report) -> list[Column]:
    return columns(criterion.name for criterion in report.criteria.values())


def _standings(report: Report, found: Mapping[str, Ranking]) -> Iterator[ReportTable]:
    """Strengths or means; and before plain means that would mislead, those on equal items."""

    def table(
        key: str, title: str, caption: str, by: Mapping[str, dict[str, Estimate]]
    ) -> ReportTable:
        def cell(criterion: str, name: str) -> Cell:
            ranking, figures = found[criterion], by[criterion]
            models = [s for s in ranking.ranks if report.systems[s].role == "model"]
            ranks_them = figures is ranking.standing and len(ranking.groups) < 2
            if not ranks_them or name not in models or len(models) < 2:
                return Cell(figures[name])
            gap = (figures[name].value or 0) - (figures[models[0]].value or 0)
            return Cell(figures[name], strong=abs(gap) < 1e-9)

        scaled = [Column(report.criteria[c].name, scale=report.criteria[c].scale) for c in by]
        rows = [
            [Cell(system_label(report, name)), Cell(max(f[name].n for f in by.values()), 0)]
            + [cell(criterion, name) for criterion in by]
            for name in system_order(report)
        ]
        heads = columns(["System", "Pairs" if report.pairwise else "Items"])
        return ReportTable(key, title, caption, [*heads, *scaled], rows)

    bold = "The highest among the models is in bold, whether or not its lead is clear."
    plain = {key: ranking.systems for key, ranking in found.items()}
    if report.pairwise:
        caption = (
            "Bradley-Terry strengths with 95% intervals, centred on 0. A lead of 0.4 means a 60% "
            f"chance of being preferred, and 1 means 73%, with a tie as half a win. {bold}"
        )
        yield table("strengths", "Strengths", caption, plain)
        return
    if adjusted := {key: ranking.adjusted for key, ranking in found.items() if ranking.adjusted}:
        caption = (
            "The mean that each system would have had on all the rated items, judging by those "
            f"that it shares with others, with its 95% interval. {bold}"
        )
        yield table("equal-items", "Means on equal items", caption, adjusted)
    caption = "The mean of each system's item means, with its 95% interval. "
    if adjusted:
        caption += (
            "They are over different items: where the table above has a column, rank by that."
        )
    else:
        caption += (
            f"{bold} Compare systems by their differences: these intervals also hold the "
            "variation that all systems share."
        )
    yield table("means", "Mean ratings", caption, plain)


def _differences(report: Report, found: Mapping[str, Ranking]) -> ReportTable:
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
    bases = [basis for basis in _BASES if basis in report.bases] or ["paired"]
    title = _BASES[bases[0]][0] if len(bases) == 1 else "Differences"
    basis = ", or, where those are too few, ".join(_BASES[basis][1] for basis in bases)
    return ReportTable(
        "differences",
        title,
        f"Taken {basis}. Bold pairs can be told apart after Holm's correction for all pairs on "
        "that criterion. The p-values are corrected; the 95% intervals are not."
        + (" Both allow for the adaptive design." if report.adaptive else ""),
        [Column("System"), Column("minus"), *criterion_columns(report)],
        [
            [*map(Cell, pair), *(cells.get(pair, unrated) for cells in by_criterion)]
            for pair in combinations(system_order(report), 2)
        ],
        labels=2,
    )


def _agreement(report: Report, found: Mapping[str, Ranking]) -> ReportTable:
    shared = [Cell(r.agreement["raw_agreement"].n, 0) for r in found.values()]
    unit = (
        "A vote is for the stronger system, for the weaker, or a tie."
        if report.pairwise
        else "A reply that several systems wrote counts once."
    )
    repeated = f"{plural(report.judged).capitalize()} judged more than once"
    return ReportTable(
        "agreement",
        "Agreement between annotators",
        f"With 95% intervals, for these annotators on other dialogues. {unit} Krippendorff asks "
        "for an α of 0.8, or 0.667 at the least, before single judgments are relied on; means over "
        "many need less.",
        [Column("Coefficient"), *criterion_columns(report)],
        [
            [Cell(label), *(Cell(r.agreement[name], 3) for r in found.values())]
            for name, label in AGREEMENT.items()
            if all(name in r.agreement for r in found.values())
        ]
        + [[Cell(repeated), *shared]],
    )


def _places(ranking: Ranking, name: str) -> str:
    if (rank := ranking.ranks.get(name)) is None:
        return "\N{EN DASH}"
    return str(rank.best) if rank.best == rank.worst else f"{rank.best}\N{EN DASH}{rank.worst}"


def _tally(ratings: list[float]) -> str:
    if len(ratings) <= 10:
        return " ".join(f"{rating:g}" for rating in ratings)
    return ", ".join(f"{rating:g} (×{ratings.count(rating)})" for rating in dict.fromkeys(ratings))
