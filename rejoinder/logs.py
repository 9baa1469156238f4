import json
import logging
import re
from datetime import UTC, datetime

_LINK = re.compile(r"((?:/|%2F)(?:a|join|setup)(?:/|%2F)+)[\w:-]{16,}", re.IGNORECASE)


def _without_tokens(text: str) -> str:
    """A link is its holder's whole identity, so it must not reach a log."""
    return _LINK.sub(r"\1…", text)


class Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _without_tokens(super().format(record))


class JsonLines(logging.Formatter):
    """docs/deployment.md lists the keys. A request's address and headers are never among them."""

    def format(self, record: logging.LogRecord) -> str:
        request = getattr(record, "request", None)
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
            "job": getattr(record, "job", None),
            "method": getattr(request, "method", None),
            "path": getattr(request, "path", None),
            "status": getattr(record, "status_code", None),
            "exception": self.formatException(record.exc_info) if record.exc_info else None,
        }
        given = {key: value for key, value in fields.items() if value is not None}
        return _without_tokens(json.dumps(given, default=str))
