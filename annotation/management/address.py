"""The address to put in links that are printed."""

from pathlib import Path

from django.conf import settings

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8000


def printed_address() -> str:
    """`REJOINDER_URL`, or else wherever `serve` last listened."""
    if settings.REJOINDER_URL:
        return str(settings.REJOINDER_URL)
    return _file().read_text() if _file().exists() else f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"


def remember_address(host: str, port: int) -> None:
    _file().write_text(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")


def _file() -> Path:
    return Path(settings.REJOINDER_HOME, "address")
