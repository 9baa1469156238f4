"""The methods paragraph, from what the report knows."""

from collections.abc import Iterator

from annotation.protocols import PROTOCOLS
from annotation.reports.tables import system_label, system_order
from corpora.wording import counted, listed, plural
from metrics.statistics.report import Adaptation, Report

_RULES = {
    "min_seconds": "a median of under {:g} seconds a page",
    "min_agreement": "a correlation with the others of under {:g}",
    "max_straight_lining": "the same ratings for every reply on over {:.0%} of pages",
    "min_control_below_reference": "the control below the reference on under {:.0%} of pages",
}
_PAIRWISE_RULES = {"max_straight_lining": "the same answer in over {:.0%} of comparisons"}


def task(report: Report) -> str:
    return PROTOCOLS[report.protocol].tasks[report.live]


def adaptation(design: Adaptation) -> str:
    budget = (
        f"a budget of {counted(design.budget, 'rating')} a criterion"
        if design.budget
        else "ratings"
    )
    rounds = counted(design.rounds, "round") if design.rounds else "rounds"
    page = f", at most {design.page_size} to a page" if design.page_size else ""
    return (
        f"The design was adaptive: it dealt {budget} in {rounds}, each to the models still in "
        f"contention on the main criterion{page}."
    )


def methods(report: Report) -> str:
    return " ".join(_sentences(report))


def exclusions(report: Report) -> str:
    if not report.exclusion_rules:
        return "No exclusion rule was declared."
    wording = _RULES | _PAIRWISE_RULES if report.pairwise else _RULES
    rules = listed([wording[rule].format(x) for rule, x in report.exclusion_rules.items()], "or")
    left_out = sum(bool(found.excluded_by) for found in report.annotators.values())
    everyone = len(report.annotators)
    return f"Annotators were left out for {rules}; that removed {left_out} of {everyone}."


def _sentences(report: Report) -> Iterator[str]:
    counts = report.counts
    if report.simulated:
        yield "The ratings are simulated: no person gave them."
    if not counts.ratings:
        yield "There are no ratings to analyse."
        return
    kind = "simulated annotator" if report.simulated else "annotator"
    who = counted(counts.annotators, kind) if counts.annotators else "Annotators"
    systems = listed([system_label(report, name) for name in system_order(report)])
    criteria = listed(
        [f"{c.name} ({c.scale})" if c.scale else c.name for c in report.criteria.values()]
    )
    judged, items = counted(counts.replies, report.judged), counted(counts.items, "item")
    did = f"compared {judged} of {plural(report.shown)}" if report.pairwise else f"rated {judged}"
    given = counted(counts.ratings, "vote" if report.pairwise else "rating")
    items = f"for {items}" if report.whole_dialogues else f"to {items}"
    yield f"{who} {did} {items} on {criteria}, giving {given}. The systems were {systems}."
    if report.live:
        yield f"The conversations were live: {task(report)}."
    if counts.dialogues < counts.items:
        yield f"The items came from {counted(counts.dialogues, 'dialogue')}."
    if report.exclusion_rules:
        yield exclusions(report)
    yield from _comparisons(report) if report.pairwise else _ratings(report)
    yield (
        "Two systems are called distinguishable when their difference has p < 0.05 after Holm's "
        "correction for all pairs on that criterion."
    )
    alphas = [c.agreement["alpha_ordinal"].value for c in report.criteria.values()]
    if known := [alpha for alpha in alphas if alpha is not None]:
        span = dict.fromkeys(f"{alpha:.2f}" for alpha in (min(known), max(known)))
        yield f"Krippendorff's ordinal α was {' to '.join(span)}."
    metrics = [metric.name for metric in report.metrics.values()]
    if metrics and report.pairwise:
        yield (
            f"For {listed(metrics)}, accuracy is the share of votes other than ties that went to "
            "the side with the higher score, with half for equal scores."
        )
    elif metrics:
        yield (
            f"Correlations with {listed(metrics)} are given for the models alone and for all "
            "systems, with intervals by reply clustered by dialogue."
        )
    yield f"The analysis used Rejoinder {report.versions['rejoinder']}."


def _clusters(report: Report) -> str:
    if (report.counts.annotators or 0) > 1:
        return "both dialogues and annotators, with Satterthwaite's degrees of freedom"
    return "dialogues"


def _ratings(report: Report) -> Iterator[str]:
    criteria = report.criteria.values()
    if report.adaptive:
        yield adaptation(report.adaptive)
    yield (
        "A system's score is the mean of its item means. Variances come from a jackknife over "
        f"{_clusters(report)}; means have 95% Wilson intervals and "
        f"{'paired ' if report.bases <= {'paired'} else ''}differences 95% t intervals."
    )
    if report.bases == {"unpaired"}:
        yield "The systems shared few items or none, so the differences are unpaired."
    elif others := sorted(report.bases - {"paired"}):
        yield (
            "Differences are paired by item, or where two systems shared too few, "
            f"{listed(others, 'or')}."
        )
    if any(criterion.adjusted for criterion in criteria):
        yield (
            "Systems were rated on different items, so they are ranked by least-squares means "
            "with an effect for each item."
        )
    if report.adaptive and (looks := report.adaptive.looks).differences > 1:
        yield (
            "To allow for dropping models and for picking a winner, p-values are multiplied by "
            f"{looks.differences}; each interval's error rate is divided by {looks.differences} "
            f"for a difference, and by {looks.means} for a mean."
        )


def _comparisons(report: Report) -> Iterator[str]:
    criteria = report.criteria.values()
    yield (
        "A system's score is its Bradley-Terry strength by maximum likelihood, with a tie as half "
        "a win for each side and equal weight for each pair. Variances are sandwich estimates "
        f"clustered by {_clusters(report)}, and the 95% intervals are of Wilson's kind."
    )
    if any(found.identical for criterion in criteria for found in criterion.meetings):
        yield "Identical pairs were not shown, and count as ties."
    if any(len(criterion.tiers) > len(criterion.groups) for criterion in criteria):
        yield (
            "Where some systems won every vote against others, one tie was added between each two "
            "of them that met, to keep the strengths finite."
        )
    if any(len(criterion.groups) > 1 for criterion in criteria):
        yield "Systems that no chain of comparisons links were not compared."
