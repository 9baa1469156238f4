"""What USR is trained on and with. It imports no torch, so that commands can check it first."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from pydantic import BaseModel, Field, ValidationError

from corpora.errors import InputError
from corpora.items import Item
from corpora.judgments import Judgments
from corpora.ratings_file import Ratings
from corpora.rubric import main_criterion
from corpora.strict import Strict
from corpora.text import normalise
from metrics.automatic.base import ReplyValues
from metrics.automatic.needs import fact_of
from metrics.extras import Device

RECORD = "usr.json"
HISTORY_TURNS = 8
_FEWEST_DIALOGUES = 4


class UsrSettings(Strict):
    base: str = Field(default="roberta-base", description="a masked language model")
    mlm_steps: int = Field(default=1000, ge=0, le=10**7, description="for the masked likelihood")
    retrieval_steps: int = Field(
        default=2000, ge=1, le=10**7, description="for each retrieval scorer"
    )
    batch_size: int = Field(default=16, ge=2, le=4096, description="examples a step")
    tokens: int = Field(default=256, ge=16, le=512, description="the most that a scorer reads")
    learning_rate: float = Field(default=3e-5, gt=0, le=1, description="at its peak")
    seed: int = Field(default=0, ge=0, lt=2**31, description="decides everything random")
    device: Device = "auto"


class UsrRecord(BaseModel):
    settings: UsrSettings
    examples: dict[str, int]  # by scorer, not counting those held out
    # On a tenth of the dialogues: the loss of a masked token, and each retrieval's accuracy.
    validation: dict[str, float]


class Example(NamedTuple):
    given: str  # the history, or the fact
    reply: str
    dialogue: int


def history_text(turns: Sequence[str]) -> str:
    return "\n".join(map(normalise, turns[-HISTORY_TURNS:]))


def examples_of(items: Sequence[Item]) -> dict[str, list[Example]]:
    """For the `context` and the `fact` scorers: every distinct turn, with what it follows.

    The reference of an item that has replies is left out, since it may be among those scored.
    Unless some facts come with a reference, a fact goes with each turn of its item's context.
    """
    numbers: dict[str, int] = {}
    turns: dict[tuple[str, ...], int] = {}
    exact: dict[tuple[str, str], int] = {}
    loose: dict[tuple[str, str], int] = {}
    for item in items:
        number = numbers.setdefault(item.dialogue or item.id, len(numbers))
        said = [m.delexicalised or m.content for m in item.context if m.role != "system"]
        answer = [] if item.replies else list(item.references[:1])
        if fact := normalise(fact_of(item)):
            exact |= {(fact, text): number for text in answer}
            loose |= {(fact, text): number for text in said}
        said += answer
        for end in range(1, len(said)):
            turns.setdefault(tuple(said[max(end - HISTORY_TURNS, 0) : end + 1]), number)
    found = {
        "context": [Example(history_text(t[:-1]), normalise(t[-1]), n) for t, n in turns.items()],
        "fact": [Example(fact, normalise(text), n) for (fact, text), n in (exact or loose).items()],
    }
    found = {kind: [example for example in own if example.reply] for kind, own in found.items()}
    usable = {
        k: own for k, own in found.items() if len({e.dialogue for e in own}) >= _FEWEST_DIALOGUES
    }
    if "context" not in usable:
        raise InputError(f"USR needs at least {_FEWEST_DIALOGUES} dialogues of two turns or more")
    return usable


def read_record(folder: Path) -> UsrRecord:
    try:
        return UsrRecord.model_validate_json((folder / RECORD).read_bytes())
    except (OSError, ValidationError) as error:
        raise InputError("is not a model that `rejoinder train_usr` made", folder) from error


def overall_ratings(ratings: Judgments) -> ReplyValues:
    """Each reply's mean on the main criterion."""
    if not isinstance(ratings, Ratings):
        raise InputError("USR is fitted to ratings on a scale, and these are comparisons")
    values = ratings.values[main_criterion(ratings.values)]
    given = defaultdict(list)
    for item, system, value in zip(ratings.item, ratings.system, values, strict=True):
        if not math.isnan(value):
            given[item, system].append(value)
    return {key: fmean(own) for key, own in given.items()}
