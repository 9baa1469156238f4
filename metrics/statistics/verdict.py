"""Says in plain sentences what one criterion's figures show."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from corpora.items import Role
from corpora.wording import counted, decimal, listed
from metrics.statistics.estimate import Estimate
from metrics.statistics.report import Difference, Ranking

MAX_SENTENCES_OF_A_KIND = 3


@dataclass(frozen=True)
class Words:
    figure: str = "mean"
    above: str = "rated above"
    below: str = "rated below"
    judgment: str = "rating"
    judged: str = "reply"


def verdict(
    ranking: Ranking,
    roles: Mapping[str, Role],
    effects: Mapping[str, Estimate],
    without_exclusions: Ranking | None,
    *,
    whole_dialogues: bool,
) -> list[str]:
    if not ranking.ranks:
        return ["There are no ratings yet."]
    words = Words(
        figure="mean on equal items" if ranking.adjusted else "mean",
        judged="conversation" if whole_dialogues else "reply",
    )
    sentences = [
        *standing_sentences(ranking, roles, words),
        agreement_sentence(ranking.agreement, words),
    ]
    position = effects["position"]
    if position.value is not None and position.p is not None and position.p < 0.01:
        direction = "higher" if position.value > 0 else "lower"
        sentences.append(
            f"Replies were rated {abs(position.value):.2f} {direction} for each place further "
            "down the page."
        )
    return [*sentences, *rules_sentences(ranking, without_exclusions)]


def standing_sentences(ranking: Ranking, roles: Mapping[str, Role], words: Words) -> Iterator[str]:
    models = [name for name in ranking.ranks if roles[name] == "model"]
    yield from _models(ranking, models, words)
    yield from _anchors(ranking, models, roles, words)


def rules_sentences(ranking: Ranking, without_exclusions: Ranking | None) -> Iterator[str]:
    if without_exclusions:
        changed = len(_claims(ranking) ^ _claims(without_exclusions))
        outcome = f"{counted(changed, 'comparison')} would end differently"
        yield f"Without the exclusion rules, {outcome if changed else 'the same holds'}."


def _claims(ranking: Ranking) -> set[tuple[str, str]]:
    return {(d.better, d.worse) for d in ranking.differences if d.distinguishable}


def _models(ranking: Ranking, models: list[str], words: Words) -> Iterator[str]:
    if not models:
        return
    if len(models) == 1:
        yield f"{models[0]} has a {words.figure} of {_figure(ranking.standing[models[0]])}."
        return
    among = [d for d in ranking.differences if d.better in models and d.worse in models]
    if all(d.p_holm is None for d in among):
        yield f"The models cannot be compared ({among[0].difference.reason})."
        return
    if ranking.adjusted:  # An adaptive study sets out to find the best, so that comes first.
        yield from _leaders(ranking, models, words)
    if any(d.distinguishable for d in among):
        yield from _wins(among, models, words)
    else:
        yield "No two models can be told apart, which does not show that they are equal."
        tested = [d for d in among if d.p_holm]
        gap = tested[0] if ranking.adjusted else max(tested, key=lambda d: d.difference.value or 0)
        if gap.difference.value:
            which = "gap at the top" if ranking.adjusted else "widest gap"
            yield f"The {which} is {gap.better} over {gap.worse} by {_figure(gap.difference)}."
    if not ranking.adjusted:
        yield from _leaders(ranking, models, words)


def _leaders(ranking: Ranking, models: list[str], words: Words) -> Iterator[str]:
    top = ranking.standing[models[0]]
    if len(ranking.groups) > 1 and not any(set(models) <= set(group) for group in ranking.groups):
        return
    leaders = [n for n in models if abs((ranking.standing[n].value or 0) - (top.value or 0)) < 1e-9]
    highest = f"the highest {words.figure}"
    if len(leaders) == 1:
        yield f"Of the {len(models)} models, {models[0]} has {highest}, {_figure(top)}."
    else:
        yield f"{listed(leaders)} share {highest} among the models, {decimal(top.value or 0)}."


def _wins(among: list[Difference], models: list[str], words: Words) -> Iterator[str]:
    clear = [d for d in among if d.distinguishable]
    wins: dict[str, list[Difference]] = defaultdict(list)
    for difference in clear:
        wins[difference.better].append(difference)
    for name in [name for name in models if name in wins][:MAX_SENTENCES_OF_A_KIND]:
        yield f"{name} is {words.above} {_margins(wins[name])}."
    unclear = [d for d in among if not d.distinguishable]
    level = [n for d in unclear if models[0] in (d.better, d.worse) for n in (d.better, d.worse)]
    rivals = [name for name in level if name != models[0]]
    if 0 < len(unclear) <= 2:
        pairs = [f"{d.better} from {d.worse}" for d in unclear]
        yield f"The {words.judgment}s cannot tell {listed(pairs, 'or')}."
    elif rivals:
        yield f"The {words.judgment}s cannot tell {models[0]} from {listed(rivals, 'or')}."
    if len(among) > 1:
        yield f"In all, {len(clear)} of the {len(among)} pairs of models can be told apart."


def _margins(wins: list[Difference]) -> str:
    if len(wins) <= 3:
        return listed([f"{d.worse} by {_figure(d.difference)}" for d in wins])
    sizes = [d.difference.value or 0 for d in wins]
    margins = f"{min(sizes):.2f} up to {max(sizes):.2f}"
    return f"{listed([d.worse for d in wins])}, by margins of {margins}"


def _anchors(
    ranking: Ranking, models: list[str], roles: Mapping[str, Role], words: Words
) -> Iterator[str]:
    claims = _claims(ranking)
    for name in ranking.ranks:
        if roles[name] == "model":
            continue
        above = [model for model in models if (name, model) in claims]
        below = [model for model in models if (model, name) in claims]
        clauses = [
            f"{side} {'every model' if len(found) == len(models) > 1 else listed(found)}"
            for side, found in ((words.above, above), (words.below, below))
            if found
        ]
        subject = f"The {roles[name]}" + ("" if name == roles[name] else f" ({name})")
        opening = f"{subject}, at {decimal(ranking.standing[name].value or 0)},"
        if clauses:
            yield f"{opening} is {', and '.join(clauses)}."
        elif models:
            yield f"{opening} cannot be told from any model."


def agreement_sentence(agreement: Mapping[str, Estimate], words: Words) -> str:
    alpha, raw, ac1 = (agreement[key] for key in ("alpha_ordinal", "raw_agreement", "gwet_ac1"))
    if alpha.value is None or raw.value is None:
        return f"Agreement beyond chance is undefined ({alpha.reason})."
    # Krippendorff's own thresholds for relying on single ratings.
    strength = "high" if alpha.value >= 0.8 else "moderate" if alpha.value >= 0.667 else "low"
    sentence = (
        f"Agreement between annotators is {strength}: ordinal α is {_figure(alpha)} over "
        f"{counted(alpha.n, words.judged)}, and two {words.judgment}s of a {words.judged} match "
        f"{raw.value:.0%} of the time."
    )
    if ac1.value is not None and raw.value >= 0.7 and ac1.value - alpha.value > 0.3:
        sentence += (
            f" Nearly all {words.judgment}s are the same, so chance alone would match about "
            f"as often, and κ and α are low. Gwet's AC1, which allows for that, is {ac1.value:.2f}."
        )
    return sentence


def _figure(estimate: Estimate) -> str:
    text = decimal(estimate.value or 0)
    if estimate.low is not None and estimate.high is not None:
        text += f" (95% interval {decimal(estimate.low)} to {decimal(estimate.high)})"
    elif estimate.low is not None:
        text += f" (95% interval {decimal(estimate.low)} and up)"
    elif estimate.high is not None:
        text += f" (95% interval {decimal(estimate.high)} and down)"
    return text
