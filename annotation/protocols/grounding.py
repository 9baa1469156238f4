"""What the system knew when it replied, in words for a person."""

from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from corpora.grounding import ordered_slots


def shown_grounding(grounding: dict[str, Any]) -> list[dict[str, str]]:
    """Only these three parts: any other key may be a label that gives a reply away."""
    belief = (
        f"{domain}: " + ", ".join(f"{slot} {slots[slot]}" for slot in ordered_slots(slots))
        for domain, slots in sorted(grounding.get("belief", {}).items())
    )
    database = (
        f"{domain}: " + ngettext("%d match", "%d matches", count) % count
        for domain, count in sorted(grounding.get("database", {}).items())
    )
    fact = grounding.get("fact") or ""
    parts = {
        _("The user wants"): "\n".join(belief),
        _("The database has"): "\n".join(database),
        _("Fact"): "\n".join(map(str, fact)) if isinstance(fact, list) else str(fact),
    }
    return [{"label": label, "text": text} for label, text in parts.items() if text]
