import logging
import re

_LINK = re.compile(r"(/(?:a|join|setup)/)[\w:-]{16,}")


class WithoutTokens(logging.Formatter):
    """A link is its holder's whole identity, so it must not reach a log."""

    def format(self, record: logging.LogRecord) -> str:
        return _LINK.sub(r"\1…", super().format(record))
