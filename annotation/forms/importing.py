"""The choices beside the preview of an upload."""

import hashlib
from collections.abc import Mapping
from typing import Any

from django import forms

from annotation.forms.generated import Generated
from annotation.models import Corpus
from annotation.protocols import PROTOCOL_LABELS
from corpora.config import Design, StudyConfig
from corpora.judgments import holds_comparisons
from corpora.presets import PRESETS
from corpora.sources import FORMATS, Columns, Description, Reading

_SAMPLE = 30  # Nobody has a whole corpus rated.
_CORPORA = {kind.key for kind in FORMATS if kind.is_corpus}
_USES = {
    "items": {
        "": "Not used",
        "context": "Conversation",
        "message": "User’s last message",
        "systems": "One system’s replies",
        "system": "System name",
        "reply": "Reply",
        "item": "Item id",
        "reference": "Reference reply",
        "dialogue": "Dialogue id",
        "fact": "Fact",
    },
    "ratings": {
        "": "Rating, or other",
        "item": "Item id",
        "system": "System name",
        "annotator": "Annotator",
        "dialogue": "Dialogue id",
    },
}


class ColumnsForm(forms.Form):
    """A choice above each column of the file."""

    def __init__(self, data: Mapping[str, Any] | None, found: Description, kind: str) -> None:
        super().__init__(data, prefix=kind)
        self.names = found.columns
        guess = found.guess or Columns()
        guessed = {column: use for use, column in guess if isinstance(column, str)}
        guessed |= dict.fromkeys(guess.systems, "systems")
        for number, column in enumerate(self.names):
            self.fields[str(number)] = forms.ChoiceField(
                label=column,
                choices=list(_USES[kind].items()),
                initial=guessed.get(column) if guessed.get(column) in _USES[kind] else "",
                required=False,
            )

    def clean(self) -> None:
        uses = [use for use in self.cleaned_data.values() if use not in ("", "systems")]
        if twice := [use for use in uses if uses.count(use) > 1]:
            label = _USES[str(self.prefix)][twice[0]]
            raise forms.ValidationError(f"Two columns are set to “{label}”; only one can be.")

    def columns(self) -> Columns | None:
        if not self.names:
            return None
        uses = list(zip(self.names, (field.value() for field in self), strict=True))
        single = {use: name for name, use in uses if use and use != "systems"}
        return Columns(systems=tuple(name for name, use in uses if use == "systems"), **single)


class ImportForms:
    def __init__(self, data: Mapping[str, Any] | None, found: Description, config: StudyConfig):
        usual = "ratings" if holds_comparisons(found) else found.kind
        self.kind = data["kind"] if data and data.get("kind") in _USES else usual
        # Choices made for another kind of file, or for another sheet, mean nothing for this one.
        self.shown = hashlib.sha256(repr((self.kind, found.columns)).encode()).hexdigest()[:16]
        switched = data is not None and data.get("shown") != self.shown
        self.columns = ColumnsForm(None if switched else data, found, self.kind)

        names = ["split"] * bool(found.splits) + ["count", "seed", "original", "control"]
        names += ["goals"] * (found.format == "multiwoz")
        sample = {"count": _SAMPLE} if found.format in _CORPORA else {}
        self.reading = Generated(data, model=Reading, names=names, prefix="reading", initial=sample)
        if found.splits:
            self.reading.offer("split", {split: split for split in found.splits})
        if found.needs_corpus:
            self.reading.fields["corpus"] = forms.ModelChoiceField(
                Corpus.objects.order_by("-pk"),
                to_field_name="name",
                empty_label=None,
                required=False,
                help_text="The dialogues that these predictions reply to",
            )
            self.reading.order_fields(["corpus"])

        self.study = Generated(
            data,
            model=StudyConfig,
            names=["title", "protocol", "live"],
            prefix="study",
            initial=dict(config),
        )
        self.study.offer("protocol", PROTOCOL_LABELS)
        presets = [(key, preset.label) for key, preset in PRESETS.items()]
        own = "The usual one for the protocol" if self.kind == "items" else "The file’s columns"
        unset = [("", "From your study.toml" if config.criteria else own)]
        if self.kind == "ratings":
            del self.study.fields["protocol"], self.study.fields["live"]
        self.study.fields["rubric"] = forms.ChoiceField(
            choices=unset + presets, required=False, help_text="You can edit it afterwards"
        )
        self.design = Generated(
            data,
            model=Design,
            names=["overlap", "common", "quota", "budget", "page_size"],
            prefix="design",
            initial=dict(config.design),
        )

    def corpus(self) -> Corpus | None:
        if "corpus" not in self.reading.fields:
            return None
        chosen = self.reading.cleaned_data.get("corpus") if self.reading.is_bound else None
        return chosen or Corpus.objects.order_by("pk").last()

    def chosen_reading(self) -> Reading | None:
        if self.columns.errors:
            return None
        if not self.reading.is_bound:
            return Reading(columns=self.columns.columns(), **self.reading.initial)
        return self.reading.validated(Reading, columns=self.columns.columns())
