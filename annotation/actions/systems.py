from annotation.actions.contents import add_live_system, check_new_system
from annotation.actions.generating import check_system, system_name
from annotation.actions.jobs import add_job
from annotation.models import Job, Study
from corpora.errors import InputError
from corpora.limits import MAX_NAME
from generation.settings import SystemSpec


def request_system(study: Study, spec: SystemSpec, name: str = "") -> Job | None:
    """Queue a job that writes a reply to each of the study's items. A live study needs none."""
    queue, name = check_system(spec), name.strip() or system_name(spec)
    if len(name) > MAX_NAME or not name.isprintable():
        raise InputError(f"a system's name should be at most {MAX_NAME} printable characters")
    if study.live:
        add_live_system(study, name, spec.model_dump())
        return None
    check_new_system(study, name)
    if study.jobs.filter(kind="add_system", finished_at=None, arguments__name=name).exists():
        raise InputError(f"a system named {name} is being added already")
    arguments = {"name": name, "spec": spec.model_dump()}
    return add_job("add_system", f"Add the system {name}", queue, arguments, study)
