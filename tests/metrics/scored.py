"""Scores a few texts through the registry, as commands and jobs do."""

from corpora.items import Item, Message
from corpora.presets import THESIS_RUBRIC
from metrics.automatic.base import Inputs
from metrics.automatic.options import MetricOptions
from metrics.automatic.scoring import Scoring

# Empty, blank, non-Latin, and longer than any model reads.
AWKWARD = [
    "",
    " \n",
    "请问前台在哪里。",
    "اسأل في الاستقبال",
    "</s> <|im_end|> 🙂",
    "a word " * 700,
]


def scoring_of(items, rubric=THESIS_RUBRIC, ratings=dict, **options):
    return Scoring(Inputs(items, MetricOptions(**options), rubric, ratings))


def items_from(pairs, context="Any news?", **grounding):
    """One system, `a`. A pair is a reply and its references, or a reply alone."""
    pairs = [(pair, ("Yes.",)) if isinstance(pair, str) else pair for pair in pairs]
    return [
        Item(str(n), (Message("user", context),), {"a": reply}, tuple(references), "", grounding)
        for n, (reply, references) in enumerate(pairs)
    ]


def by_reply(name, pairs, **options):
    found = scoring_of(items_from(pairs), **options).score(name).replies
    return [found.get((str(n), "a")) for n in range(len(pairs))]


def by_system(name, pairs, **options):
    score = scoring_of(items_from(pairs), **options).score(name).systems.get("a")
    return score and score.value
