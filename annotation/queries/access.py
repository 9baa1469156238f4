"""What a researcher may see. Anything else answers 404, as if it did not exist."""

from django.contrib.auth.models import AnonymousUser, User
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from annotation.models import Job, Study
from corpora.errors import InputError

Visitor = User | AnonymousUser


def researcher(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


def researcher_named(username: str) -> User:
    found = User.objects.filter(username=username.strip().replace("\0", " "))
    if (user := found.first()) is None:
        raise InputError(f"no researcher has the username {username}")
    return user


def visible_studies(user: Visitor) -> QuerySet[Study]:
    shared = Study.shared_with.through.objects.filter(user=user.pk or 0).values("study")
    return Study.objects.filter(_owned_by(user) | Q(pk__in=shared), storing=False)


def study_for(user: Visitor, name: str) -> Study:
    return get_object_or_404(visible_studies(user), name=name.replace("\0", " "))


def owns(user: Visitor, study: Study) -> bool:
    return user.is_superuser if study.owner_id is None else study.owner_id == user.pk


def own_study(user: Visitor, name: str) -> Study:
    """For sharing and deleting, which those it is shared with may not do."""
    if not owns(user, study := study_for(user, name)):
        raise PermissionDenied("Only the study's owner can do this.")
    return study


def visible_jobs(user: Visitor) -> QuerySet[Job]:
    return Job.objects.filter(Q(study__in=visible_studies(user)) | Q(_owned_by(user), study=None))


def job_for(user: Visitor, job_id: int) -> Job:
    return get_object_or_404(visible_jobs(user), pk=job_id)


def _owned_by(user: Visitor) -> Q:
    own = Q(owner=user.pk or 0)
    return own | Q(owner=None) if user.is_superuser else own
