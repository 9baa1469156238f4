"""A study's settings, as forms and as `study.toml`."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from annotation.actions.configuring import configure
from annotation.actions.uploads import staged_briefly
from annotation.forms.settings import SettingsForms
from annotation.models import Study
from annotation.queries.access import owns, researcher, study_for
from annotation.queries.studies import config_of, has_started
from annotation.views.actions import study_action
from corpora.briefing import DEFAULT_CONSENT, THESIS_TAGS
from corpora.config import with_preset
from corpora.errors import InputError
from corpora.presets import PRESETS


@require_http_methods(["GET", "POST"])
def edit(request: HttpRequest, name: str) -> HttpResponse:
    study, refusal = study_for(request.user, name), ""
    posted = request.POST if request.method == "POST" else None
    forms = SettingsForms(config_of(study), posted, started=has_started(study))
    if posted is not None:
        refusal = "Nothing was saved. Put right what is marked below."
    if posted is not None and (config := forms.validated()):
        try:
            preset = posted.get("preset", "")
            configure(study, with_preset(config, preset) if preset in PRESETS else config)
        except InputError as error:
            refusal = f"Nothing was saved: {error}."
        else:
            if "preview" in posted:
                return redirect("preview", name)
            messages.success(request, "Saved.")
            return redirect("settings", name)
    context = {
        "study": study,
        "forms": forms,
        "refusal": refusal,
        "presets": PRESETS,
        "thesis_tags": "\n".join(THESIS_TAGS),
        "default_consent": DEFAULT_CONSENT,
        "is_owner": owns(request.user, study),
        "colleagues": study.shared_with.order_by("username"),
    }
    return render(request, "settings.html", context, status=400 if refusal else 200)


@study_action("settings", "file")
def upload(request: HttpRequest, study: Study) -> str:
    with staged_briefly(researcher(request), request.FILES.getlist("config")) as staged:
        if (config := staged.config()) is None:
            raise InputError("choose a file whose name ends in .toml")
    configure(study, config)
    return "The settings are now those of the file."
