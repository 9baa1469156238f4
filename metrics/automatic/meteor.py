"""METEOR (Banerjee and Lavie 2005) as NLTK computes it: exact words, stems, then synonyms."""

from collections.abc import Iterator, Sequence
from functools import cache
from types import SimpleNamespace

import nltk
from nltk.stem.porter import PorterStemmer
from nltk.translate.meteor_score import meteor_score

from metrics.automatic.base import Pair, PairScorer, Row, in_chunks
from metrics.automatic.wordnet import WordNet
from metrics.automatic.words import tokens


class Meteor(PairScorer):
    signature = (
        "meteor|variant:nltk|case:lower|tok:13a|stem:porter|synonyms:wordnet-3.0,of-stems"
        f"|alpha:0.9|beta:3|gamma:0.5|placeholders:whole|nltk:{nltk.__version__}"
    )

    def rows(self, cases: Sequence[Pair]) -> Iterator[dict[Pair, Row]]:
        stemmer = SimpleNamespace(stem=cache(PorterStemmer().stem))
        wordnet = SimpleNamespace(synsets=cache(WordNet().synsets))

        def value(pair: Pair) -> float:
            references, reply = map(tokens, pair.references), tokens(pair.reply)
            return 100 * float(meteor_score(references, reply, stemmer=stemmer, wordnet=wordnet))

        for chunk in in_chunks(cases):
            yield {pair: {"value": value(pair)} for pair in chunk}
