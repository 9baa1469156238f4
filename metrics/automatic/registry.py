"""Every metric by name. A scorer's module is imported only when it is used."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

from corpora.errors import InputError
from corpora.names import column_key
from corpora.rubric import Criterion, label_for
from metrics.automatic import needs as need
from metrics.automatic.needs import Need


@dataclass(frozen=True)
class Entry:
    label: str
    scorer: str  # `module:Class`, within this package
    needs: tuple[Need, ...] = ()
    arguments: tuple[str, ...] = ()  # for the scorer
    column: str = "value"  # of the scorer's rows
    parts: tuple[str, ...] = ()  # the metrics that it combines
    by_reply: bool = True  # or else it scores whole systems only
    lower_is_better: bool = False
    missing: str = "of the replies have no value"  # what `SystemScore.missing` counts
    family: str = ""

    @property
    def heading(self) -> str:
        return f"{self.label} (lower is better)" if self.lower_is_better else self.label

    @property
    def needs_model(self) -> bool:
        return need.MODEL in self.needs

    @property
    def by_criterion(self) -> bool:
        """It stands for one metric for each criterion of the rubric, such as `judge_overall`."""
        return need.RUBRIC in self.needs and not self.arguments


def _columns(entry: Entry, **labels: str) -> dict[str, Entry]:
    """Metrics that one scorer computes together, each named after its column."""
    return {name: replace(entry, label=label, column=name) for name, label in labels.items()}


def _of_systems(scorer: str, *needs: Need, missing: str = Entry.missing) -> Entry:
    return Entry("", scorer, needs, by_reply=False, missing=missing)


def _bertscore(name: str, label: str, *arguments: str) -> dict[str, Entry]:
    entry = Entry(label, "bertscore:BertScore", (need.REFERENCES, need.MODEL), arguments, "f1")
    return {name: entry} | {
        f"{name}_{part}": replace(entry, label=f"{label} {part}", column=part)
        for part in ("precision", "recall")
    }


def _unieval(dimension: str, *needs: Need) -> dict[str, Entry]:
    entry = Entry(f"UniEval {dimension}", "unieval:Dimension", (*needs, need.MODEL), (dimension,))
    return {f"unieval_{dimension}": entry}


_TEXT = (need.REFERENCES,)
_USR = (need.USR_MODEL, need.MODEL)
_MLM = Entry("USR-MLM", "usr.scorers:MaskedLikelihood", (need.CONTEXT, *_USR), column="mean")
_SPREAD = {f"dist_{n}": f"Dist-{n}" for n in (1, 2, 3)} | {
    f"ent_{n}": f"Ent-{n}" for n in (1, 2, 3, 4)
}
_SELF_BLEU = replace(_of_systems("diversity:SelfBleu"), label="Self-BLEU", lower_is_better=True)
_UNIEVAL = (
    _unieval("naturalness")
    | _unieval("coherence", need.CONTEXT)
    | _unieval("engagingness", need.CONTEXT)
    | _unieval("groundedness", need.FACT)
    | _unieval("understandability")
)

FAMILIES: dict[str, dict[str, Entry]] = {
    "Overlap": {
        "bleu": Entry("BLEU", "bleu:Bleu", _TEXT, column="bleu_4"),
        **_columns(
            Entry("", "bleu:Bleu", _TEXT), **{f"bleu_{n}": f"BLEU-{n}" for n in (1, 2, 3, 4)}
        ),
        "chrf": Entry("chrF", "chrf:Chrf", _TEXT),
        "meteor": Entry("METEOR", "meteor:Meteor", _TEXT),
        "rouge_l": Entry("ROUGE-L", "rouge:RougeL", _TEXT),
    },
    "Embedding": {
        **_bertscore("bertscore", "BERTScore"),
        **_bertscore("bertscore_idf", "BERTScore-IDF", "idf"),
        "bartscore": Entry("BARTScore", "bartscore:BartScore", (*_TEXT, need.MODEL)),
    },
    "Diversity": {
        **_columns(_of_systems("diversity:Spread"), **_SPREAD),
        **_columns(
            _of_systems("diversity:ControlledSpread"),
            **{f"{name}_controlled": f"{label}, controlled" for name, label in _SPREAD.items()},
        ),
        "self_bleu": _SELF_BLEU,
        "self_bleu_controlled": replace(
            _SELF_BLEU, label="Self-BLEU, controlled", scorer="diversity:ControlledSelfBleu"
        ),
        **_columns(_of_systems("sent_bert:SentBert", need.MODEL), sent_bert="Sent-BERT diversity"),
    },
    "Richness": _columns(
        _of_systems("richness:LexicalRichness"),
        mean_length="Mean length",
        distinct_words="Distinct words",
        distinct_bigrams="Distinct bigrams",
        distinct_trigrams="Distinct trigrams",
        word_entropy="Word entropy",
        bigram_conditional_entropy="Bigram conditional entropy",
        msttr="MSTTR",
    ),
    "Subtask": {
        **_columns(
            _of_systems(
                "spans:Coverage", need.FACT, missing="of the spans are not in their document"
            ),
            span_coverage="Span coverage",
        ),
        **_columns(
            Entry("", "spans:SpanMatch", (need.SPANS,)),
            span_exact_match="Span exact match",
            span_f1="Span F1",
            span_bigram_f1="Span bigram F1",
        ),
        **_columns(
            Entry("", "pronouns:Pronouns", _TEXT),
            pronoun_precision="Pronoun precision",
            pronoun_recall="Pronoun recall",
            pronoun_f1="Pronoun F1",
        ),
    },
    "Task-oriented": {
        "intent_accuracy": Entry("Active intent accuracy", "tracking:Intents", need.INTENTS),
        "requested_slot_f1": Entry("Requested-slot F1", "tracking:Requests", need.REQUESTS),
        "joint_goal_accuracy": Entry("Joint goal accuracy", "tracking:JointGoal", need.STATES),
        **_columns(
            _of_systems("tracking:ZeroShotCoverage", *need.STATES, need.FULL_SYSTEM),
            zero_shot_coverage="Zero-shot coverage",
        ),
        **_columns(
            _of_systems(
                "multiwoz:StandardScoring",
                need.CORPUS,
                missing="of the dialogues lack a turn or a goal, and are left out",
            ),
            inform="Inform",
            success="Success",
            combined="Combined",
            completion="Completion rate",
            book_rate="Book rate",
            inform_precision="Inform precision",
            inform_recall="Inform recall",
            inform_f1="Inform F1",
        ),
    },
    "USR": {
        "usr_mlm": _MLM,
        "usr_mlm_nll": replace(_MLM, label="USR-MLM loss", column="nll", lower_is_better=True),
        "usr_context": Entry(
            "USR-DR on context", "usr.scorers:Retrieval", (need.CONTEXT, *_USR), ("context",)
        ),
        "usr_fact": Entry("USR-DR on fact", "usr.scorers:Retrieval", (need.FACT, *_USR), ("fact",)),
        "usr": Entry(
            "USR",
            "usr.regression:Overall",
            (need.CONTEXT, need.RATINGS, *_USR),
            parts=("usr_mlm", "usr_mlm_nll", "usr_context", "usr_fact"),
        ),
    },
    "UniEval": {
        **_UNIEVAL,
        "unieval": Entry(
            "UniEval", "unieval:Overall", (need.CONTEXT, need.MODEL), parts=tuple(_UNIEVAL)
        ),
        "unieval_rubric": Entry(
            "UniEval on the rubric", "unieval:OwnCriterion", (need.RUBRIC, need.MODEL)
        ),
    },
    "Judge": {"judge": Entry("Judge", "judge:Judge", (need.RUBRIC, need.JUDGE_MODEL, need.MODEL))},
}
METRICS = {
    name: replace(entry, family=family)
    for family, entries in FAMILIES.items()
    for name, entry in entries.items()
}
# Short ways to ask for several.
GROUPS = {"richness": tuple(FAMILIES["Richness"])}


def find_entry(name: str) -> Entry | None:
    if name in METRICS:
        return METRICS[name]
    for stem, entry in METRICS.items():
        if entry.by_criterion and name.startswith(f"{stem}_"):
            key = name.removeprefix(f"{stem}_")
            return replace(entry, label=f"{entry.label}: {label_for(key)}", arguments=(key,))
    return None


def entry_of(name: str) -> Entry:
    if entry := find_entry(name):
        return entry
    close = "".join(f"did you mean {found}? " for found in get_close_matches(name, METRICS, 1))
    raise InputError(f"there is no metric {name}; {close}`rejoinder score --list` shows them all")


def check_names(names: Iterable[str]) -> list[str]:
    keys = (column_key(name) for name in names if name.strip())
    wanted = list(dict.fromkeys(name for key in keys for name in GROUPS.get(key, (key,))))
    for name in wanted:
        entry_of(name)
    return wanted


def for_rubric(names: Iterable[str], rubric: Sequence[Criterion]) -> list[str]:
    """With `judge` replaced by `judge_overall` and so on."""
    found: list[str] = []
    for name in names:
        spread = entry_of(name).by_criterion and rubric
        found += [f"{name}_{criterion.key}" for criterion in rubric] if spread else [name]
    return list(dict.fromkeys(found))


def metric_label(name: str) -> str:
    return entry.heading if (entry := find_entry(name)) else name
