"""One surface form for replies that annotators compare, so that spelling gives no system away.

Published systems were trained on different preparations of MultiWOZ. These differ in how
placeholders are spelled, in which values they replace, in contractions and in punctuation. Each
rule here moves every reply to the coarsest of those forms; none repairs what a system got wrong.
"""

import re
import unicodedata
from functools import cache

from corpora.grounding import SHARED_FORM
from corpora.items import Item
from corpora.multiwoz.delexicalise import Delexicaliser
from corpora.multiwoz.stand_in import values_database
from corpora.multiwoz.standard import kind_of
from corpora.text import normalise

_PLACEHOLDER = re.compile(r"\[((?:[a-z]+_)*)([a-z]+(?: [a-z]+)?)\](?: ?-(?:e?s|ly|er)\b|e?s\b)?")
_NAMES = {"POST": "value_postcode", "TRAINID": "train_id"}
_NAMES |= dict.fromkeys(("RESTAURANT", "HOTEL", "ATTRACTION"), "value_name")

_ADDRESS, _COUNT, _NAME, _PLACE, _PRICE, _TIME, _TYPE = (
    rf"\[value_{kind}\]" for kind in "address count name place price time type".split()
)
_STREET = r"(?:road|street|lane|avenue)\b"
_OWNED = r"(?:phone|telephone|address|post ?code|postal|entrance|admission|contact|price range)\b"
_ITS = rf"(?:{_OWNED}|(?:name|number|location|own|price|id)\b)"
_TYPES = (
    r"guest ?house|museum|college|night ?club|theat(?:re|er)|cinema|(?<!to )(?<!car )park|boat|"
    r"(?:swimming ?)?pool|concert ?hall|architecture|entertainment|multiple sport"
)
_BEFORE_A_TYPE = rf"{_COUNT}|{_PRICE}|{_TYPE} (?:or|and)|\b(?:star|no|any|a)"
_BEFORE_THE_TOWN = (
    r"\b(?:stay|time|visit|trip|day|here|restaurants?) (?:in|to)|"
    r"\b(?:visiting|enjoy|using|contacting|choosing|calling|welcome to)(?: the)?"
)
_BEFORE_A_PRONOUN = (
    r"which|that|this|each|another|either|different|[a-z]+est|"
    r"book|recommend|suggest|like|prefer|try|pick|choose|reserve"
)
_AFTER_A_PRONOUN = r"[.,?!]|$| (?:in|for|that|with|would|do|does|you|or|on|at|to|as|and|i|if)\b"


def _rules(*pairs: tuple[str, str]) -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(pattern), replacement) for pattern, replacement in pairs]


_SPELLING = _rules(
    (r"\[[a-z_ ]*$", ""),  # The reply was cut off in the middle of a placeholder.
    (r" -(s|es|ly|er)\b", r"\1"),
    (r"\b(it|that|there|what|here)[ ']?s been\b", r"\1 has been"),
    # One preparation writes "it s" for both "its" and "it's", so the next word has to decide.
    (rf"\bit[ ']?s (?={_ITS})", "its "),
    (rf"\bit[ ']?s\b(?! {_ITS})", "it is"),
    (r"\b(that|there|what|here|how)[ ']s\b", r"\1 is"),
    (r"(?<=\d),(?=\d{3}\b)", ""),
    (r"(?<=[a-z\]]) s\b", "'s"),
    (r"\bcan'?t\b", "cannot"),
    (r"\bwon't\b", "will not"),
    (r"n't\b", " not"),
    (r"'m\b", " am"),
    (r"'re\b", " are"),
    (r"'ve\b", " have"),
    (r"'ll\b", " will"),
    (r"'d\b", " would"),
    (r"\bwi[ -]fi\b", "wifi"),
    (r"\bgood[ -]bye\b", "goodbye"),
    (r"\bpost(?:al)? code\b", "postcode"),
    (r"\bok\b", "okay"),
    (r"\bcenter\b", "centre"),
)
_VALUES = _rules(
    (rf"(?:{_COUNT} )?\b(?!(?:the|a|same|that|which|what) )[a-z']+ {_STREET}", "[value_address]"),
    (rf"(?:{_COUNT} )?{_ADDRESS}(?:,? {_ADDRESS}| {_STREET})*", "[value_address]"),
    (r"(?<=\bnumber is )(?!provided|required)[a-z\d]{8}(?=[.,!]|$)", "[value_reference]"),
    (rf"{_COUNT}, {_COUNT}(?= (?:trains|entries|results|options)\b)", "[value_count]"),  # 1,029
    (rf"{_COUNT}\. {_COUNT}(?= (?:is payable|pounds|gbp)\b)", "[value_price]"),
    (rf"(?:{_COUNT}|{_PRICE}) ?(?:pounds?|gbp)\b|£(?:{_COUNT}|{_PRICE})", "[value_price]"),
    (r"(?:(?<=\bis )|(?<=\bare ))free(?=[.,!]|$| to (?:enter|get|visit)\b)", "[value_price]"),
    (rf"({_PRICE}) priced\b", r"\1"),
    (r"\bfree(?= (?:admission|entrance|entry)\b)", "[value_price]"),
    (rf"(?:{_COUNT}|{_TIME}) (?:minutes?|mins?)\b", "[value_time]"),
    (rf"\b(?:{_TYPES})s?\b", "[value_type]"),
    (rf"({_BEFORE_A_TYPE}) hotels?\b", r"\1 [value_type]"),
    # The town is a value to some, and the setting to others.
    (r"\bcambridge\b", "[value_place]"),
    (rf"(?:{_PLACE} )?town ?info (?:centre|\[value_area\])", "cambridge towninfo centre"),
    (rf"({_BEFORE_THE_TOWN}) {_PLACE}", r"\1 cambridge"),
    # Some take a name's article and its possessive into the placeholder.
    (rf"\bthe (?={_NAME}|{_PLACE})", ""),
    (rf"({_NAME})(?= {_OWNED})", r"\1's"),
    # Some take every "one" for a count, and others hardly any.
    (r"\bone(?= (?:\[|(?:restaurant|hotel|train|option|result|match|room)\b))", "[value_count]"),
    (rf"\b({_BEFORE_A_PRONOUN}) {_COUNT}(?={_AFTER_A_PRONOUN})", r"\1 one"),
    (rf"{_COUNT}(?= (?:is|has|serves|moment)\b| of (?:th\w+|our)\b(?! (?:are|have)\b))", "one"),
)
_PUNCTUATION = _rules(
    (r"(?<=[\w\]])-(?=[\w\[])|[\"“”():#]| - |--+", " "),
    (r";", ","),
    (r"(?<=[\w\]])/(?=[\w\[])", " and "),
    (r"&", " and "),
)


def shown(text: str, domain: str = "", delexicalise: Delexicaliser | None = None) -> str:
    """`delexicalise` replaces the values that a system wrote out, such as `4` or `Tuesday`."""
    text = _apply(_SPELLING, _placeholders(normalise(unicodedata.normalize("NFKC", text))))
    if delexicalise:
        text = _placeholders(delexicalise(text, domain))
    if domain == "taxi":  # There a venue is where the ride starts or ends.
        text = text.replace("[value_name]", "[value_place]")
    return normalise(_apply(_VALUES, normalise(_apply(_PUNCTUATION, text))))


def in_form_of(item: Item, reply: str) -> str:
    """A reply that joins an item later, in the form that the item's other replies have."""
    if not item.grounding.get(SHARED_FORM):
        return reply
    return shown(reply, item.grounding.get("domain", ""), _by_pattern())


@cache
def _by_pattern() -> Delexicaliser:
    return Delexicaliser(values_database({}))


def _apply(rules: list[tuple[re.Pattern[str], str]], text: str) -> str:
    for pattern, replacement in rules:
        text = pattern.sub(replacement, text)
    return text


def _placeholders(text: str) -> str:
    def name(match: re.Match[str]) -> str:
        domain, slot = match[1][:-1], match[2]
        if slot == "car" or (domain, slot) == ("taxi", "type"):
            return "[value_car]"
        kind = kind_of(slot, domain)
        return f"[{_NAMES.get(kind, f'value_{kind.lower()}')}]"

    return _PLACEHOLDER.sub(name, text)
