"""What a study tells and asks its annotators, apart from the rubric."""

from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    Field,
    StringConstraints,
    model_validator,
)

from corpora.names import column_key
from corpora.strict import Strict

TAG_SEPARATOR = ";"

_PRINTABLE = r"^[^\x00]*$"
Line = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300, pattern=_PRINTABLE)
]
Passage = Annotated[str, StringConstraints(max_length=20_000, pattern=_PRINTABLE)]
Code = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[A-Za-z0-9]{1,64}$")]

# The recurring faults of Costa (2021), section 4.3.
THESIS_TAGS = (
    "Repeats itself",
    "Placeholder from the wrong domain",
    "Misunderstands the user",
    "Insists instead of suggesting",
    "Books without enough information",
)
DEFAULT_CONSENT = """\
You will read short conversations and rate replies that could come next.

- We store your ratings, your comments and the time that each page takes, under a pseudonym. \
We do not store your IP address.
- The ratings may be published for research, under that pseudonym.
- Taking part is your choice. You can stop at any time, or withdraw your ratings with the link at \
the top of each page."""


class Question(Strict):
    """A background question, which anyone may leave unanswered."""

    question: Line
    choices: tuple[Line, ...] = Field(
        default=(), max_length=50, description="one a line; with none, the answer is free text"
    )


class Practice(Strict):
    """One known answer. Entries with the same context share a page, where it has room."""

    context: tuple[Annotated[Passage, Field(min_length=1)], ...] = Field(
        min_length=1, max_length=50, description="one turn a line, ending with the user's"
    )
    reply: Passage
    criterion: Annotated[Line, AfterValidator(column_key)] = Field(
        description="the key of the criterion that is checked"
    )
    low: int | None = Field(default=None, title="Lowest accepted")
    high: int | None = Field(default=None, title="Highest accepted")
    worse: Passage | None = Field(default=None, description="the reply that should not be chosen")
    feedback: Passage = Field(default="", description="why, shown after they answer")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError("`low` is above `high`, so no rating would be accepted")
        return self


class Prolific(Strict):
    study_id: Code = Field(title="Study ID", description="as in the address of its Prolific page")
    completed: Code = Field(title="Completion code", description="for those who did the work")
    returned: Code = Field(
        title="Return code",
        description="asks for a return: no consent, practice not passed, or no work left",
    )
    inattentive: Code | None = Field(
        default=None,
        title="Attention code",
        description="after two failed attention checks; if unset, they get the completion code",
    )


class Briefing(Strict):
    consent: Passage = Field(
        default="", description="Markdown; if set, nobody can rate until they agree to it"
    )
    guidelines: Passage = Field(default="", description="Markdown, shown above the rubric")
    completion: Passage = Field(
        default="", title="Closing words", description="Markdown, shown when they finish"
    )
    language: str = Field(
        default="en",
        pattern=r"^[a-z]{2,3}(-[a-z0-9]{2,8})*$",
        description="the code of the pages' language, such as en or pt-br",
    )
    grounding: bool = Field(
        default=False,
        title="Show the grounding",
        description="each item's belief state, database result and fact",
    )
    skipping: bool = Field(default=True, title="Allow skipping an item")
    ties: bool = Field(default=True, title="Allow ties")
    reason: bool = Field(default=False, title="Require a reason", description="as the comment")
    tags: tuple[Line, ...] = Field(
        default=(), max_length=20, title="Fault tags", description="one a line"
    )
    attention_every: int | None = Field(
        default=None,
        ge=1,
        le=1000,
        title="Attention check every",
        description="this many pages",
    )
    pass_mark: float | None = Field(
        default=None,
        gt=0,
        le=1,
        description="the share of practice answers to get right, such as 0.8; two tries",
    )
    questions: tuple[Question, ...] = Field(default=(), max_length=30)
    practice: tuple[Practice, ...] = Field(default=(), max_length=100)
    prolific: Prolific | None = None

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if any(TAG_SEPARATOR in tag for tag in self.tags):
            raise ValueError(f"a tag cannot hold `{TAG_SEPARATOR}`, which parts them in exports")
        for what, texts in (
            ("tags", self.tags),
            ("questions", [q.question for q in self.questions]),
        ):
            if len(set(texts)) < len(texts):
                raise ValueError(f"two {what} are the same")
        if self.pass_mark and not self.practice:
            raise ValueError("a pass mark needs practice items")
        return self
