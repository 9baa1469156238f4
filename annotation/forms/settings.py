"""The whole of `study.toml`, as one page of forms."""

import re
from collections.abc import Mapping
from typing import Any, get_args

from django import forms
from pydantic import BaseModel

from annotation.forms.generated import Generated, Lines, Location, validate
from annotation.protocols import PROTOCOL_LABELS
from corpora.briefing import Briefing, Practice, Prolific, Question
from corpora.config import Chat, Design, Exclusions, StudyConfig
from corpora.items import Role
from corpora.rubric import Criterion

_LEVEL = re.compile(r"([-+−]?\d{1,6})(?:\s*[=:)]|\.?\s)\s*(.+)")
_PARTS = ("questions", "practice", "prolific")
_FOR_SCALES, _FOR_PAIRS = ("tags", "levels", "low", "high"), ("ties", "worse")
_LOCKED = (
    "protocol",
    "seed",
    "common",
    "budget",
    "page_size",
    "tags",
    "grounding",
    "ties",
    "turns",
)
_MOST_ROWS = 100


class Levels(Lines):
    def prepare_value(self, value: Any) -> str:
        if isinstance(value, dict):
            return "\n".join(f"{point} = {text}" for point, text in value.items())
        return super().prepare_value(value)

    def to_python(self, value: Any) -> Any:
        levels: dict[int, str] = {}
        for line in super().to_python(value):
            if not (found := _LEVEL.fullmatch(line)):
                raise forms.ValidationError(f"“{line}” should look like: 3 = Reads naturally.")
            if (point := int(found[1].replace("−", "-"))) in levels:
                raise forms.ValidationError(f"The point {point} is described twice.")
            levels[point] = found[2]
        return levels


class CriterionForm(Generated):
    def field_for(self, name: str, schema: dict[str, Any]) -> forms.Field:
        if name == "levels":
            hint = "One a line, as in “3 = Reads naturally.” The ends are enough"
            return Levels(required=False, help_text=hint, widget=forms.Textarea({"rows": 5}))
        return super().field_for(name, schema)

    def given(self) -> dict[str, Any]:
        given = super().given()
        return {"key": re.sub(r"\W+", "_", given.get("name", "")).strip("_")[:50]} | given


class SettingsForms:
    def __init__(self, config: StudyConfig, data: Mapping[str, Any] | None, *, started: bool):
        self.config, self.data, self.started = config, data, started
        briefing = config.briefing
        self.study = self._one("study", config, StudyConfig, ("title", "protocol", "seed"))
        self.study.offer("protocol", PROTOCOL_LABELS)
        self.chat = self._one("chat", config.chat, Chat, ("turns", "most_turns", "seconds"))
        self.design = self._one("design", config.design, Design)
        self.exclude = self._one("exclude", config.exclude, Exclusions)
        unused = (*_PARTS, *(_FOR_SCALES if config.pairwise else _FOR_PAIRS))
        flat = tuple(name for name in Briefing.model_fields if name not in unused)
        self.briefing = self._one("briefing", briefing, Briefing, flat)
        self.prolific = self._one("prolific", briefing.prolific, Prolific)
        self.questions = self._rows("questions", briefing.questions, Question)
        self.practice = self._rows("practice", briefing.practice, Practice)
        self.criteria = self._rows("criteria", config.criteria, Criterion)
        self.roles = forms.Form(data, prefix="role")
        for number, (name, role) in enumerate(config.systems.items()):
            choices = [(choice, choice) for choice in get_args(Role)]
            self.roles.fields[str(number)] = forms.ChoiceField(
                label=name, choices=choices, initial=role, required=False
            )

    def validated(self) -> StudyConfig | None:
        rowsets = [self.questions, self.practice, *([] if self.started else [self.criteria])]
        singles = [self.study, self.design, self.exclude, self.briefing, self.prolific, self.roles]
        singles.append(self.chat)
        if not all([part.is_valid() for part in (*singles, *rowsets)]):  # noqa: C419 - Each shows its faults.
            return None
        parts: dict[Location, forms.Form] = {
            (): self.study,
            ("design",): self.design,
            ("exclude",): self.exclude,
            ("chat",): self.chat,
            ("briefing",): self.briefing,
            ("briefing", "prolific"): self.prolific,
        }

        def rows(rowset: Any, *place: str) -> list[dict[str, Any]]:
            filled = [row for row in rowset if row.initial or row.has_changed()]
            kept = [row for row in filled if not row.cleaned_data.get("DELETE")]
            parts.update({(*place, index): row for index, row in enumerate(kept)})
            return [row.given() for row in kept]

        roles = zip(self.config.systems.items(), self.roles.cleaned_data.values(), strict=True)
        values = self.study.given() | {
            "metrics": self.config.metrics,
            "live": self.config.live,
            "chat": self.chat.given() | {"systems": self.config.chat.systems},
            "design": self.design.given(),
            "exclude": self.exclude.given(),
            "systems": {name: role or old for (name, old), role in roles},
            "criteria": self.config.criteria if self.started else rows(self.criteria, "criteria"),
            "briefing": self.briefing.given()
            | {
                "questions": rows(self.questions, "briefing", "questions"),
                "practice": rows(self.practice, "briefing", "practice"),
                "prolific": self.prolific.given() or None,
            },
        }
        return validate(StudyConfig, values, parts)

    def _one(
        self,
        prefix: str,
        value: BaseModel | None,
        model: type[BaseModel],
        names: tuple[str, ...] = (),
    ) -> Generated:
        locked = _LOCKED if self.started else ()
        initial = dict(value or {})
        return Generated(
            self.data, model=model, names=names, locked=locked, prefix=prefix, initial=initial
        )

    def _rows(self, prefix: str, values: tuple[BaseModel, ...], model: type[BaseModel]) -> Any:
        rowset = forms.formset_factory(
            CriterionForm if model is Criterion else Generated,
            extra=0,
            can_delete=True,
            max_num=_MOST_ROWS,
            absolute_max=_MOST_ROWS,
            validate_max=True,
        )
        order = ("name", "key", "question", "levels") if model is Criterion else model.model_fields
        unused = _FOR_SCALES if self.config.pairwise else _FOR_PAIRS
        names = [name for name in order if name not in unused]
        return rowset(
            self.data,
            prefix=prefix,
            initial=[dict(value) for value in values],
            form_kwargs={"model": model, "names": names},
        )
