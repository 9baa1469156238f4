"""How long work says where it has got to."""

from collections.abc import Callable

Progress = Callable[[int, int, str], None]  # what is done, of how much, and a note


def unwatched(done: int, total: int, note: str) -> None:
    pass


def prefixed(progress: Progress, words: str) -> Progress:
    return lambda done, total, note: progress(done, total, words + note)
