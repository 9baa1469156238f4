"""Counts, lists and numbers, as messages and reports write them."""

from collections.abc import Sequence


def listed(names: Sequence[str], word: str = "and") -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {word} {names[-1]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else plural(noun)}"


def plural(noun: str) -> str:
    return "replies" if noun == "reply" else f"{noun}s"


def decimal(value: float, digits: int = 2) -> str:
    """With a true minus sign, and none on a value that rounds to zero."""
    text = f"{value:.{digits}f}" if abs(value) < 1e7 else f"{value:.2e}"
    return text.lstrip("-") if float(text) == 0 else text.replace("-", "\N{MINUS SIGN}")
