"""Metrics for systems that pick a span of a document before they reply.

A system's span is its `span` in `grounding.predictions`, or else its reply.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from corpora.items import Item
from corpora.predicted import predicted
from metrics.automatic.base import (
    Pair,
    ReplyScorer,
    Row,
    SystemRow,
    SystemScorer,
    in_chunks,
    share,
)
from metrics.automatic.needs import fact_of
from metrics.automatic.words import words

_ARTICLES = {"a", "an", "the"}
_WITHIN_A_WORD = re.compile(r"(?<=\w)['’.,-](?=\w)")


class Coverage(SystemScorer):
    """Wu et al. (2022): the share of the documents' words that lie in any of the system's spans."""

    signature = "span-coverage|unit:word|case:lower|occurrence:first"
    undefined = "the documents have no words"

    def row(self, system: str, items: Sequence[Item]) -> SystemRow:
        spans = defaultdict(list)
        for item in items:
            spans[fact_of(item)].append(_span(item, system))
        covered = total = absent = 0
        for document, own in spans.items():
            text = f" {' '.join(words(document))} "
            inside: set[int] = set()
            for span, times in Counter(own).items():
                wanted = words(span)
                if (at := text.find(f" {' '.join(wanted)} ")) < 0:
                    absent += times
                else:
                    first = text.count(" ", 0, at)
                    inside.update(range(first, first + len(wanted)))
            covered, total = covered + len(inside), total + len(text.split())
        return SystemRow({"span_coverage": share(covered, total)}, len(items), missing=absent)


class SpanMatch(ReplyScorer[Pair]):
    """Against `grounding.span`, or else the references. As in SQuAD, the best of several counts."""

    signature = "span-match|case:lower|punctuation:dropped|articles:dropped|spans:best"

    def case(self, item: Item, system: str) -> Pair:
        gold = item.grounding.get("span") or item.references
        listed = gold if isinstance(gold, list | tuple) else [gold]
        return Pair(_span(item, system), tuple(map(str, listed)))

    def rows(self, cases: Sequence[Pair]) -> Iterator[dict[Pair, Row]]:
        for chunk in in_chunks(cases):
            yield {pair: _match(pair) for pair in chunk}


def _span(item: Item, system: str) -> str:
    return str(predicted(item, system).get("span", item.replies[system]))


def _match(pair: Pair) -> Row:
    span, *gold = (
        [word for word in words(_WITHIN_A_WORD.sub("", text)) if word not in _ARTICLES]
        for text in (pair.reply, *pair.references)
    )
    return {
        "span_exact_match": 100.0 * (span in gold),
        "span_f1": max(_f1(span, other, 1) for other in gold),
        "span_bigram_f1": max(_f1(span, other, 2) for other in gold),
    }


def _f1(span: list[str], gold: list[str], n: int) -> float:
    if min(len(span), len(gold)) < n:
        return 100.0 * (span == gold)
    own, theirs = (Counter(zip(*(t[k:] for k in range(n)), strict=False)) for t in (span, gold))
    return 200 * (own & theirs).total() / (own.total() + theirs.total())
