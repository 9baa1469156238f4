"""One surface form for corpus text and generated text, so that spacing gives no system away."""

import re

PLACEHOLDER = re.compile(r"\[[a-z]+(?:_[a-z]+)+\]")

# Each pattern opens with a character, never with a look back: that is searched for much faster.
_SPACING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"[‘’`]", "'"),
        # A model can sample any byte, and a database cannot store NUL.
        (r"[\s\x00-\x1f](?:[\s\x00-\x1f]+|(?<! ))", " "),
        (r" (?=[,.?!:;%)])", ""),
        (r" (?<=[($£#] )", ""),
        (r"(?i) (?=(?:n't|'(?:s|m|d|ll|re|ve))\b)", ""),
        (r" (?<=[\w\]] )([-/]) (?=[\w\[])", r"\1"),
        (r"([,?!;])(?=[A-Za-z\[])", r"\1 "),
        (r"\.(?<=[a-z\]]{2}\.)(?=[A-Za-z\[]{2})", ". "),
        (r"(?i) (?<=\bcan )(?=not\b)", ""),
    )
]


def detokenise(text: str) -> str:
    """Space text as people type it, whether or not a tokeniser has split it."""
    for pattern, replacement in _SPACING:
        text = pattern.sub(replacement, text)
    return text.strip()


def normalise(text: str) -> str:
    return detokenise(text.lower())
