"""Corpora and checkpoints, which all researchers on a server share, and what is made from them."""

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from annotation.actions.corpora import register_upload
from annotation.actions.generating import request_training
from annotation.actions.jobs import set_owner
from annotation.actions.systems import request_system
from annotation.forms.generated import Generated
from annotation.models import Checkpoint, Corpus
from annotation.queries.access import researcher, study_for
from annotation.views.training import finished_grids
from corpora.errors import InputError
from corpora.limits import MAX_NAME, MAX_UPLOAD_BYTES
from corpora.multiwoz.files import SPLITS
from generation.settings import SystemSpec, TrainingSettings
from metrics.endpoint import endpoint_names

_GET_OR_POST = require_http_methods(["GET", "POST"])


@_GET_OR_POST
def artifact_list(request: HttpRequest) -> HttpResponse:
    refusal = ""
    if request.method == "POST":
        try:
            corpus = register_upload(researcher(request), request.FILES.getlist("files"))
        except InputError as error:
            refusal = str(error)
        else:
            messages.success(request, f"The corpus is registered as {corpus.name}.")
            return redirect("models")
    context = {
        "corpora": Corpus.objects.order_by("-pk"),
        "checkpoints": Checkpoint.objects.order_by("-pk"),
        "grids": finished_grids().only("title", "finished_at"),
        "refusal": refusal,
        "most": MAX_UPLOAD_BYTES,
    }
    return render(request, "models.html", context, status=400 if refusal else 200)


@_GET_OR_POST
def train(request: HttpRequest) -> HttpResponse:
    form = Generated(request.POST or None, model=TrainingSettings)
    corpora = Corpus.objects.order_by("-pk")
    form.fields |= {
        "name": forms.CharField(max_length=100, help_text="Of the checkpoint"),
        "corpus": forms.ModelChoiceField(corpora, to_field_name="name", empty_label=None),
        "split": forms.ChoiceField(choices=[(split, split) for split in SPLITS]),
    }
    form.order_fields(["name", "corpus", "split"])
    if form.is_bound and (settings := form.validated(TrainingSettings)):
        name, corpus, split = (form.cleaned_data[key] for key in ("name", "corpus", "split"))
        try:
            with transaction.atomic():
                job = set_owner(
                    request_training(name, corpus, split, settings), researcher(request)
                )
            return redirect("job", job.pk)
        except InputError as error:
            form.add_error(None, str(error))
    context = {"form": form, "any_corpus": corpora.exists()}
    return render(request, "train.html", context, status=400 if form.errors else 200)


@_GET_OR_POST
def add_system(request: HttpRequest, name: str) -> HttpResponse:
    study, form = study_for(request.user, name), Generated(request.POST or None, model=SystemSpec)
    checkpoints = Checkpoint.objects.order_by("-pk").values_list("name", flat=True)
    form.offer("checkpoint", {name: name for name in checkpoints} | {"": "None: a chat model"})
    form.offer("endpoint", {"": "None: run it here"} | {name: name for name in endpoint_names()})
    form.fields["name"] = forms.CharField(
        max_length=MAX_NAME, required=False, help_text="Unless given, the model and the strategy"
    )
    form.order_fields(["checkpoint", "model", "endpoint", "name"])
    if form.is_bound and (spec := form.validated(SystemSpec)):
        try:
            job = request_system(study, spec, form.cleaned_data["name"])
            return redirect("job", job.pk) if job else redirect("study", name)
        except InputError as error:
            form.add_error(None, str(error))
    context = {"study": study, "form": form}
    return render(request, "add-system.html", context, status=400 if form.errors else 200)
