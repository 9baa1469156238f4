from django import template

from annotation.queries.workers import Crew, crews

register = template.Library()


@register.simple_tag(takes_context=True)
def crew_of(context: template.RequestContext, queue: str) -> Crew:
    """One query a request, however many jobs are waiting."""
    known = vars(context.request)
    if "crews" not in known:
        known["crews"] = crews()
    crew: Crew = known["crews"][queue]
    return crew
