from datetime import timedelta
from functools import cache

from django import template
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

from corpora.wording import counted

register = template.Library()


@cache
def _parser() -> MarkdownIt:
    # This preset escapes all HTML and refuses script links. An image would tell its host who reads.
    return MarkdownIt("js-default").disable("image")


@register.filter
def markdown(text: str) -> SafeString:
    return SafeString(_parser().render(text))


@register.filter
def duration(time: timedelta) -> str:
    """In one unit, as befits an estimate."""
    for unit, seconds in (("day", 86_400), ("hour", 3600)):
        if time.total_seconds() >= 2 * seconds:
            return counted(round(time.total_seconds() / seconds), unit)
    return counted(max(round(time.total_seconds() / 60), 1), "minute")
