"""The ways that word-based metrics cut text. In each, a placeholder is one word."""

import re
from collections.abc import Callable
from functools import cache, lru_cache

from corpora.text import PLACEHOLDER

# Thai and Lao, Burmese, Khmer, kana, and Chinese characters.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_ALONE = re.compile(f"[{_UNSPACED}\u3001-\u303f\uff00-\uffef]")  # with their punctuation
_MARKS = "\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # Accents and vowel signs.
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[{_MARKS}])+")
_ASCII_WORD = re.compile(r"[a-z0-9]+")


def tokens(text: str) -> list[str]:
    """Words and punctuation marks, by the 13a rules of sacreBLEU.

    In a script without spaces each character is a token. 13a would make a sentence one word.
    """
    text = text.rstrip().replace("<skipped>", "").replace("-\n", "")
    text = text if text.isascii() else _ALONE.sub(r" \g<0> ", text)
    # No rule looks past a space, so each distinct piece needs cutting only once.
    return [token for piece in _whole(text).split() for token in _cut(piece)]


def words(text: str) -> list[str]:
    """Runs of letters and digits in any script, in lower case. Unspaced scripts go by character."""
    return (_ASCII_WORD if text.isascii() else _WORD).findall(_whole(text).lower())


@lru_cache(maxsize=2**17)
def _cut(piece: str) -> list[str]:
    return [piece] if piece.isalnum() else _tokenizer()(piece).split()


@cache
def _tokenizer() -> Callable[[str], str]:
    from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a  # The web process needs none.

    return Tokenizer13a()  # type: ignore[no-untyped-call]


def _whole(text: str) -> str:
    if "[" not in text:
        return text
    return PLACEHOLDER.sub(lambda match: f" 0{match[0][1:-1].replace('_', '0')}0 ", text)
