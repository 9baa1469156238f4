"""What the system knew when it replied, in words for a person."""

from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from corpora.grounding import ordered_slots


def shown_grounding(grounding: dict[str, Any], *, only_goal: bool = False) -> list[dict[str, str]]:
    """Only these parts: any other key may be a label that gives a reply away."""
    belief = (
        f"{domain}: " + ", ".join(f"{slot} {slots[slot]}" for slot in ordered_slots(slots))
        for domain, slots in sorted(grounding.get("belief", {}).items())
    )
    database = (
        f"{domain}: " + ngettext("%d match", "%d matches", count) % count
        for domain, count in sorted(grounding.get("database", {}).items())
    )
    goal = {_("Your goal"): _lines(grounding.get("goal"))}
    parts = goal | {
        _("The user wants"): "\n".join(belief),
        _("The database has"): "\n".join(database),
        _("Fact"): _lines(grounding.get("fact")),
    }
    shown = goal if only_goal else parts
    return [{"label": label, "text": text} for label, text in shown.items() if text]


def _lines(value: Any) -> str:
    return "\n".join(map(str, value)) if isinstance(value, list) else str(value or "")
