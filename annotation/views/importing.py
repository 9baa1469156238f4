"""From uploaded files, through a preview, to a new study or to more items for one."""

from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from django.contrib import messages
from django.forms import IntegerField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from annotation.actions import creating, items
from annotation.actions.scores import request_scores
from annotation.actions.uploads import Upload, stage, too_large, upload_for
from annotation.forms.generated import Generated
from annotation.forms.importing import ImportForms
from annotation.models import Study
from annotation.protocols import PROTOCOL_LABELS
from annotation.queries.access import researcher, study_for
from corpora.briefing import DEFAULT_CONSENT, Briefing
from corpora.census import Census
from corpora.config import Design, StudyConfig, with_preset
from corpora.errors import InputError
from corpora.judgments import Judgments, load_judgments, replies_in
from corpora.limits import MAX_UPLOAD_BYTES
from corpora.sources import Reading, describe, load_in_parts
from corpora.wording import counted

_ITEMS_PREVIEWED = 3000  # The rest of a long file is checked as it is imported.


class _Source(NamedTuple):
    """All that decides what an upload is read as."""

    upload: Upload
    reading: Reading
    corpus: Path | None = None
    unpaired: bool = False
    rubric: str | None = None  # for ratings: a config with only their criteria, as JSON

    def load(self) -> Census | Judgments:
        upload, reading, corpus, unpaired, rubric = self
        if rubric is None:
            return Census(load_in_parts(upload.files, reading, corpus, unpaired=unpaired))
        config = StudyConfig.model_validate_json(rubric)
        return load_judgments(upload.only_file, reading.columns, config)


@require_http_methods(["GET", "POST"])
def choose(request: HttpRequest) -> HttpResponse:
    study, refusal = _target(request), ""
    if request.method == "POST":
        try:
            upload = stage(researcher(request), request.FILES.getlist("files"))
            with upload.checking():
                describe(upload.files)
        except InputError as error:
            refusal = str(error)
        else:
            query = {"study": study.name} if study else None
            return redirect(reverse("upload", args=[upload.id], query=query))
    context = {"study": study, "refusal": refusal, "most": MAX_UPLOAD_BYTES, "limit": too_large()}
    return render(request, "upload.html", context, status=400 if refusal else 200)


@require_http_methods(["GET", "POST"])
def preview(request: HttpRequest, upload_id: str) -> HttpResponse:
    upload, study = upload_for(researcher(request), upload_id), _target(request)
    posted = request.POST if request.method == "POST" else None
    context: dict[str, Any] = {"study": study, "files": [path.name for path in upload.files]}
    try:
        with upload.reading():
            found = describe(upload.files, request.POST.get("reading-split") or None)
            starting = upload.config() or _starting_config(upload)
            forms = ImportForms(posted, found, starting)
            context |= {"found": found, "forms": forms}
            config = _chosen_config(forms, starting, extending=study is not None)
            source = _source(upload, forms, config, extending=study is not None)
            if source and config and "import" in request.POST:
                try:
                    study = _import(request, study, source.load(), config)
                except InputError:
                    context |= _summary(source)
                    raise
                upload.discard()
                return redirect("study", study.name)
            context |= _summary(source) if source else {}
    except InputError as error:
        context["refusal"] = str(error)
    return render(request, "import.html", context, status=400 if "import" in request.POST else 200)


@require_http_methods(["GET", "POST"])
def new_chat(request: HttpRequest) -> HttpResponse:
    """A live study needs no file: its items can be empty openings."""
    starting = {"title": "Chatting with systems", "protocol": "single_dialogue"}
    form = Generated(request.POST or None, model=StudyConfig, names=starting, initial=starting)
    form.offer("protocol", PROTOCOL_LABELS)
    form.fields["chats"] = IntegerField(
        min_value=1, max_value=10_000, initial=30, help_text="With each system, or each pair"
    )
    briefing = Briefing(consent=DEFAULT_CONSENT)
    if form.is_bound and (config := form.validated(StudyConfig, live=True, briefing=briefing)):
        chats = items.blank_openings(form.cleaned_data["chats"])
        name = creating.free_name(config.title)
        creating.create_study(name, [chats], config, owner=researcher(request))
        return redirect("add-system", name)
    return render(request, "new-chat.html", {"form": form}, status=400 if form.errors else 200)


def _target(request: HttpRequest) -> Study | None:
    name = request.GET.get("study", "")
    return study_for(request.user, name) if name else None


def _starting_config(upload: Upload) -> StudyConfig:
    # Annotators see the title, so it is not made from the names of prediction files.
    title = upload.files[0].name.partition(".")[0] if len(upload.files) == 1 else "Rating replies"
    return StudyConfig(
        title=title[:200], design=Design(overlap=3), briefing=Briefing(consent=DEFAULT_CONSENT)
    )


def _chosen_config(
    forms: ImportForms, config: StudyConfig, *, extending: bool
) -> StudyConfig | None:
    if extending or not forms.study.is_bound:
        return config
    design = forms.design.validated(Design)
    if design is None or (config := forms.study.validated(StudyConfig, design=design)) is None:  # type: ignore[assignment]
        return None
    preset = forms.study.cleaned_data["rubric"]
    return with_preset(config, preset) if preset else config


def _source(
    upload: Upload, forms: ImportForms, config: StudyConfig | None, *, extending: bool
) -> _Source | None:
    if (reading := forms.chosen_reading()) is None:
        return None
    if forms.kind == "ratings":
        if extending:
            raise InputError("these are ratings, which make a study of their own")
        rubric = StudyConfig(criteria=config.criteria if config else ())
        return _Source(upload, reading, rubric=rubric.model_dump_json())
    corpus, unpaired = forms.corpus(), extending or (config is not None and config.unpaired)
    return _Source(upload, reading, corpus.path if corpus else None, unpaired)


@lru_cache(maxsize=16)
def _summary(source: _Source) -> dict[str, Any]:
    """Kept, since most choices on the page change nothing in it, and a corpus takes seconds."""
    loaded = source.load()
    if isinstance(loaded, Judgments):
        names = {"item": set(loaded.item), "system": {system for _, system in replies_in(loaded)}}
        names["annotator"] = set(loaded.annotator or ()) - {""}
        counts = [counted(len(found), noun) for noun, found in names.items() if found]
        return {"counts": counts, "criteria": list(loaded.values), "unread": loaded.ignored_columns}
    loaded.take(_ITEMS_PREVIEWED)
    some = "" if loaded.complete else "the first "
    return {
        "counts": [some + counted(loaded.items, "item"), counted(len(loaded.systems), "system")],
        "samples": loaded.first,
        "notes": loaded.remarks,
    }


def _import(
    request: HttpRequest, study: Study | None, loaded: Census | Judgments, config: StudyConfig
) -> Study:
    name, owner = creating.free_name(config.title), researcher(request)
    if isinstance(loaded, Judgments):
        return creating.import_ratings(name, loaded, config, owner)
    if study:
        added = items.extend(study, loaded)
        known = loaded.items - added
        had = f" It had {counted(known, 'other')} already." if known else ""
        messages.success(request, f"Added {counted(added, 'item')}.{had}")
        return study
    study = creating.create_study(name, loaded, config, owner=owner)
    request_scores(study, study.metrics)
    ready = "The study is ready. Make a link, or preview what annotators see."
    messages.success(request, ready if study.state == "open" else "Add its systems, then open it.")
    return study
