from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from annotation.models import Page, Study
from annotation.protocols.answers import Answers


class Protocol(ABC):
    template: str

    @abstractmethod
    def order(self, study: Study, item_id: int, row: int) -> list[list[int]]:
        """Reply ids by position on screen. Successive values of `row` are balanced."""

    @abstractmethod
    def shown(self, study: Study, page: Page) -> dict[str, Any]:
        """What the browser is told about a page. It must not name or number any system."""

    @abstractmethod
    def check(self, study: Study, page: Page, answers: object, *, whole: bool) -> Answers:
        """Return valid answers, or raise InputError. A draft need not be whole."""

    @abstractmethod
    def attentive(self, study: Study, page: Page) -> bool:
        """Whether the answers follow the page's attention check."""

    @abstractmethod
    def columns(self, study: Study) -> list[str]:
        """The header of the ratings table."""

    @abstractmethod
    def rows(self, study: Study) -> Iterator[dict[str, Any]]:
        """The ratings table, from every submitted page of those who have not withdrawn."""
