"""What a metric may need, and how to say that it is missing."""

from collections.abc import Callable
from dataclasses import dataclass

from corpora.items import Item
from corpora.predicted import predicted
from metrics.automatic.base import Inputs


@dataclass(frozen=True)
class Need:
    name: str
    missing: str
    # Replies that lack it are left out. If all do, or if `given` is false, nothing is scored.
    held_by: Callable[[Item, str], object] | None = None
    given: Callable[[Inputs], object] = lambda inputs: True


def fact_of(item: Item) -> str:
    fact = item.grounding.get("fact") or ""
    return "\n".join(map(str, fact)) if isinstance(fact, list) else str(fact)


def _gold(key: str, name: str) -> Need:
    missing = f"no item has the true {name} in `grounding.{key}`"
    return Need(name, missing, lambda item, system: item.grounding.get(key) is not None)


def _predicted(key: str, name: str) -> Need:
    missing = f"no reply has a predicted `{key}`, in a prediction file or `grounding.predictions`"
    return Need(f"predicted {name}", missing, lambda item, system: key in predicted(item, system))


REFERENCES = Need("references", "no item has a `reference`", lambda item, system: item.references)
CONTEXT = Need("context", "no item has a `context`", lambda item, system: item.context)
FACT = Need("fact", "no item has a `grounding.fact`", lambda item, system: fact_of(item).strip())
SPANS = Need(
    "spans",
    "no item has a `grounding.span` or a `reference`",
    lambda item, system: item.grounding.get("span") or item.references,
)
STATES = (_gold("belief", "states"), _predicted("state", "states"))
INTENTS = (_gold("intent", "intents"), _predicted("intent", "intents"))
REQUESTS = (_gold("requested", "requested slots"), _predicted("requested", "requested slots"))

MODEL = Need("a model", "")  # Whether it can be loaded shows only when it is.
CORPUS = Need(
    "MultiWOZ",
    "the goals and the database are in MultiWOZ; name it with `rejoinder score --corpus`",
    given=lambda inputs: inputs.predictions or inputs.options.corpus,
)
FULL_SYSTEM = Need(
    "a fully trained system",
    "name the fully trained system with `rejoinder score --full-system`",
    given=lambda inputs: inputs.options.full_system,
)
RUBRIC = Need("rubric", "there is no rubric", given=lambda inputs: inputs.rubric)
RATINGS = Need(
    "ratings",
    "it is fitted to ratings, and there are none yet; for a file, give --ratings",
    given=lambda inputs: inputs.shared("ratings", inputs.ratings),
)
USR_MODEL = Need(
    "trained USR",
    "there is no trained model; run `rejoinder train_usr`, or give --usr-model",
    given=lambda inputs: inputs.options.usr_model,
)
JUDGE_MODEL = Need(
    "a judge",
    "no judge is chosen; give --judge-model, or set REJOINDER_JUDGE_MODEL on the server",
    given=lambda inputs: inputs.options.judge_model,
)
