"""Django forms made from pydantic models."""

from collections.abc import Collection, Mapping
from typing import Any

from django import forms
from django.utils.text import capfirst
from pydantic import BaseModel, ValidationError

from corpora.errors import Model, worded

Location = tuple[int | str, ...]

_LONGEST_ONE_LINE = 500


class Text(forms.CharField):
    def to_python(self, value: Any) -> str:
        return str(super().to_python(value)).replace("\r\n", "\n")

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(initial) != self.to_python(data)


class Lines(forms.Field):
    widget = forms.Textarea(attrs={"rows": 3, "dir": "auto"})

    def prepare_value(self, value: Any) -> str:
        return value if isinstance(value, str) else "\n".join(value or ())

    def to_python(self, value: Any) -> Any:
        return [line.strip() for line in self.prepare_value(value).split("\n") if line.strip()]

    def has_changed(self, initial: Any, data: Any) -> bool:
        return bool(Lines.to_python(self, initial) != Lines.to_python(self, data))


class Generated(forms.Form):
    """A field for each of `names`, or else for each field of the model."""

    use_required_attribute = False  # A row that was added and left empty must not block the rest.

    def __init__(
        self,
        data: Mapping[str, Any] | None = None,
        *,
        model: type[BaseModel],
        names: Collection[str] = (),
        locked: Collection[str] = (),
        **options: Any,
    ) -> None:
        super().__init__(data, **options)
        self.model = model
        schemas = model.model_json_schema()["properties"]
        for name in names or schemas:
            info, field = model.model_fields[name], self.field_for(name, schemas[name])
            field.label = info.title or capfirst(name.replace("_", " "))
            field.help_text = field.help_text or _sentence(info.description or "")
            field.initial = None if info.is_required() else info.default
            field.disabled = name in locked
            self.fields[name] = field

    def field_for(self, name: str, schema: dict[str, Any]) -> forms.Field:
        schema = schema.get("anyOf", [schema])[0]
        if "enum" in schema:
            return forms.ChoiceField(choices=[(v, v) for v in schema["enum"]], required=False)
        if schema["type"] == "string":
            long = schema.get("maxLength", 0) > _LONGEST_ONE_LINE
            box = forms.Textarea({"rows": 4, "dir": "auto"}) if long else None
            return Text(widget=box or forms.TextInput({"dir": "auto"}), required=False)
        kinds: dict[str, type[forms.Field]] = {
            "boolean": forms.BooleanField,
            "integer": forms.IntegerField,
            "number": forms.FloatField,
            "array": Lines,
        }
        return kinds[schema["type"]](required=False)

    def offer(self, name: str, choices: Mapping[str, str]) -> None:
        """Turn a field into a choice among things that exist on this server."""
        old = self.fields[name]
        self.fields[name] = forms.ChoiceField(
            choices=list(choices.items()),
            initial=next(iter(choices)),
            label=old.label,
            help_text=old.help_text,
            required=False,
            disabled=old.disabled,
        )

    def given(self) -> dict[str, Any]:
        """What the valid form holds. An empty field is left out, and so takes its default.

        Initial values that have no field are passed on.
        """
        values = {
            # A form cannot show every value exactly, so one that was not touched stays as it was.
            name: value if name in self.changed_data else self[name].initial
            for name, value in self.cleaned_data.items()
            if name in self.model.model_fields
        }
        unshown = {name: v for name, v in self.initial.items() if name not in self.fields}
        return {name: v for name, v in (unshown | values).items() if v not in (None, "")}

    def validated(self, model: type[Model], **more: Any) -> Model | None:
        return validate(model, self.given() | more, {(): self}) if self.is_valid() else None


def _sentence(text: str) -> str:
    return capfirst(text) if text[:1].isascii() else text  # α must stay α.


def validate(
    model: type[Model], values: Mapping[str, Any], parts: Mapping[Location, forms.Form]
) -> Model | None:
    """On failure, each fault goes beside its field. `parts` has the forms by their place."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        for fault in error.errors():
            place = max((p for p in parts if fault["loc"][: len(p)] == p), key=len)
            name = str(next(iter(fault["loc"][len(place) :]), ""))
            field = name if name in parts[place].fields else None
            parts[place].add_error(field, _sentence(worded(fault)) + ".")
        return None
