"""Says in plain sentences what one criterion's comparisons show."""

from collections.abc import Iterator, Mapping

from corpora.items import Role
from corpora.wording import counted, listed
from metrics.statistics.estimate import Estimate
from metrics.statistics.report import Ranking
from metrics.statistics.verdict import (
    MAX_SENTENCES_OF_A_KIND,
    Words,
    agreement_sentence,
    rules_sentences,
    standing_sentences,
)

WORDS = Words("strength", "preferred to", "passed over for", "vote", "pair")


def pairwise_verdict(
    ranking: Ranking, roles: Mapping[str, Role], side: Estimate, unruled: Ranking | None
) -> list[str]:
    if not ranking.ranks:
        return ["There are no comparisons yet."]
    sentences = [
        *_groups(ranking),
        *standing_sentences(ranking, roles, WORDS),
        *_head_to_head(ranking, roles),
        *_unbeaten(ranking),
        agreement_sentence(ranking.agreement, WORDS),
    ]
    if side.value is not None and side.p is not None and side.p < 0.01:
        more, less = ("left", "right") if side.value > 0 else ("right", "left")
        sentences.append(
            f"With the systems held equal, the {more} side was picked {abs(side.value) * 100:.0f} "
            f"percentage points more often than the {less}. Unless each system took each side "
            "equally often, that has moved the results."
        )
    return [*sentences, *rules_sentences(ranking, unruled)]


def _groups(ranking: Ranking) -> Iterator[str]:
    if len(ranking.groups) > 1:
        yield (
            f"The comparisons fall into {len(ranking.groups)} groups that never met: "
            f"{'; '.join(map(listed, ranking.groups))}. Strengths compare systems within a group "
            "only. To link two groups, compare a system from each."
        )


def _head_to_head(ranking: Ranking, roles: Mapping[str, Role]) -> Iterator[str]:
    """The strongest model against the next model that it met, or else against anything."""
    among = [m for m in ranking.meetings if roles[m.first] == roles[m.second] == "model"]
    for found in (among or ranking.meetings)[:1]:
        yield (
            f"Against {found.second}, {found.first} won {found.win.value:.0%}, tied "
            f"{found.tie.value:.0%} and lost {found.loss.value:.0%}, over "
            f"{counted(found.win.n, 'pair')}."
        )


def _unbeaten(ranking: Ranking) -> Iterator[str]:
    if len(ranking.tiers) == len(ranking.groups):
        return
    facts = [
        f"{name} {'won' if found.wins else 'lost'} "
        + ("its only vote" if total == 1 else f"all {total:,} of its votes")
        for name, found in ranking.records.items()
        if (total := found.wins + found.ties + found.losses) in (found.wins, found.losses)
    ]
    fact = (
        listed(facts)
        if 0 < len(facts) <= MAX_SENTENCES_OF_A_KIND
        else "Some systems won every vote against some others"
    )
    yield (
        f"{fact}, so the votes set no upper limit on the gap. One tie was added between each two "
        "such systems that met, to keep it finite: trust the gap's lower bound, not its size."
    )
