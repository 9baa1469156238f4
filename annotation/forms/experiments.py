"""The forms for simulations and extrinsic evaluations."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.http import HttpRequest

from annotation.actions.experiments import Experiment, extrinsic, simulation, web_training
from annotation.actions.uploads import staged_briefly
from annotation.forms.generated import Generated
from annotation.models import Checkpoint, Corpus
from corpora.errors import InputError
from corpora.items import ItemSet
from corpora.limits import MAX_STUDY_SYSTEMS, MAX_UPLOAD_BYTES
from corpora.multiwoz.files import SPLITS
from corpora.sources import load_items
from generation.extrinsic_settings import Extrinsic
from generation.settings import Decoding, TrainingSettings
from generation.simulation import Agent, Cast, SelfChat, TargetGuided
from metrics.endpoint import endpoint_names

_DECODING = tuple(name for name in Decoding.model_fields if name != "alpha")


class AgentForm(Generated):
    def __init__(
        self, data: Mapping[str, Any] | None = None, *, names: tuple[str, ...], **options: Any
    ) -> None:
        super().__init__(data, model=Agent, names=names, **options)
        self.offer("endpoint", {"": "None: run it here"} | {n: n for n in endpoint_names()})
        if "checkpoint" in names:
            found = Checkpoint.objects.order_by("-pk").values_list("name", flat=True)
            self.offer("checkpoint", {"": "None: a chat model"} | {name: name for name in found})

    def agent(self) -> Agent | None:
        """None for a form that was left as it was, or that has errors."""
        return self.validated(Agent) if self.is_valid() and self.has_changed() else None


class ItemsField(forms.FileField):
    def __init__(self, **options: Any) -> None:
        super().__init__(widget=forms.FileInput({"data-most": MAX_UPLOAD_BYTES}), **options)


class SimulationForms:
    def __init__(self, request: HttpRequest, model: type[SelfChat]) -> None:
        data, self._model = request.POST or None, model
        self.guided = model is TargetGuided
        names = ("model", "endpoint", *(() if self.guided else ("checkpoint",)), "name")
        rows = forms.formset_factory(AgentForm, max_num=MAX_STUDY_SYSTEMS, validate_max=True)
        self.systems = rows(
            data, prefix="systems", form_kwargs={"names": (*names, *_DECODING, "instructions")}
        )
        self.partner = AgentForm(data, names=("model", "endpoint", *_DECODING), prefix="partner")
        self.settings = form = Generated(data, model=model, files=request.FILES or None)
        form.fields["openings"].help_text = "The user’s first messages, one a line"
        corpora = Corpus.objects.order_by("-pk")
        form.fields |= {
            "items": ItemsField(
                label="Or an items file", required=False, help_text="Its contexts are the openings"
            ),
            "corpus": forms.ModelChoiceField(
                corpora,
                label="Or a corpus",
                to_field_name="name",
                empty_label="None",
                required=False,
                help_text="Its dialogues’ first messages",
            ),
            "split": _split_field("test"),
        }
        form.order_fields(
            ["openings", "items", "corpus", "split", "targets", "turns", "count", "seed"]
        )

    def experiment(self, owner: User) -> Experiment | None:
        """None when a form now shows an error."""
        form = self.settings
        chosen, partner = form.validated(self._model), self.partner.agent()
        systems = [agent for row in self.systems if (agent := row.agent())]
        items = _uploaded(form, "items", owner)
        if not (chosen and self.systems.is_valid()) or form.errors or self.partner.errors:
            return None
        if not systems:
            raise InputError("name a system's model")
        corpus, split = form.cleaned_data["corpus"], form.cleaned_data["split"]
        return simulation(chosen, Cast(systems=systems, partner=partner), items, corpus, split)


class ExtrinsicForms:
    def __init__(self, request: HttpRequest) -> None:
        data = request.POST or None
        self.training = Generated(data, model=TrainingSettings)
        self.data = form = Generated(data, model=Extrinsic, files=request.FILES or None)
        form.fields["systems"].help_text += "; one a line"
        corpora = Corpus.objects.order_by("-pk")
        self.any_corpus = corpora.exists()
        form.fields |= {
            "name": forms.CharField(max_length=90, help_text="Starts the checkpoints’ names"),
            "corpus": forms.ModelChoiceField(
                corpora, label="Real corpus", to_field_name="name", empty_label=None
            ),
            "split": _split_field("train"),
            "synthetic": ItemsField(label="Synthetic corpus", help_text="An items file"),
        }
        form.order_fields(["name", "corpus", "split", "synthetic", "systems", "learn_contexts"])

    def experiment(self, owner: User) -> Experiment | None:
        """None when a form now shows an error."""
        chosen, shared = self.data.validated(Extrinsic), self.training.validated(TrainingSettings)
        synthetic = _uploaded(self.data, "synthetic", owner)
        if not (chosen and shared and synthetic):
            return None
        name, corpus, split = (self.data.cleaned_data[key] for key in ("name", "corpus", "split"))
        return extrinsic(web_training(name, corpus, split, shared), synthetic, chosen)


def _split_field(initial: str) -> forms.Field:
    return forms.ChoiceField(choices=[(split, split) for split in SPLITS], initial=initial)


def _uploaded(form: forms.Form, field: str, owner: User) -> ItemSet | None:
    if file := form.cleaned_data.get(field):
        try:
            with staged_briefly(owner, [file]) as upload:
                return load_items(upload.files, unpaired=True)
        except InputError as error:
            form.add_error(field, str(error))
    return None
