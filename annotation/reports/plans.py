"""A plan in words and rows, for the dashboard and the command line alike."""

from corpora.wording import counted
from metrics.statistics.plan import POWER, Plan

PLAN_COLUMNS = ("Annotators", "Items", "Pages each", "Power", "Hours", "Cost")


def plan_summary(plan: Plan) -> str:
    question, assumed = plan.question, plan.assumptions
    return (
        f"To tell two of {question.systems} systems apart {POWER:.0%} of the time when they differ "
        f"by {question.difference:g}, with {counted(question.overlap, 'annotator')} an item. "
        f"Assumes deviations of {assumed.item_sd:g} by item, {assumed.annotator_sd:g} by annotator "
        f"and {assumed.residual_sd:g} by chance, and {question.seconds:g} seconds a page at "
        f"{question.rate:g} an hour."
    )


def plan_rows(plan: Plan) -> list[list[str]]:
    return [
        [
            str(o.annotators),
            f"{o.items:,}",
            f"{o.pages_each:,}",
            f"{o.power:.0%}",
            f"{o.hours:,.1f}",
            f"{o.cost:,.2f}",
        ]
        if o.items
        else [str(o.annotators), "none enough", "", f"≤ {o.power:.0%}", "", ""]
        for o in plan.options
    ]
