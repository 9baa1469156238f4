from typing import Literal

from django.shortcuts import get_object_or_404
from pydantic import BaseModel, Field
from rest_framework.request import Request

from annotation.actions import annotators
from annotation.api.base import Listing, Resource, operation
from annotation.models import Annotator, Study
from annotation.queries.access import study_for
from annotation.queries.annotators import Standing, annotators_of, open_link, standings
from annotation.views.actions import site_address
from corpora.strict import Strict


class Identities(BaseModel):
    identities: bool = Field(default=False, description="include links and Prolific ids")

    def address(self, request: Request) -> str | None:
        return site_address(request) if self.identities else None


class Invitation(Strict):
    count: int = Field(default=1, ge=1, le=annotators.MAX_INVITES)


class Links(BaseModel):
    links: dict[str, str] = Field(description="by pseudonym")


class Places(BaseModel):
    places: int = Field(ge=0, le=annotators.MAX_INVITES, description="0 ends the link for good")


class OpenLink(Places):
    link: str | None


class AnnotatorChange(Strict):
    excluded: bool | None = None
    revoked: Literal[True] | None = Field(default=None, description="cannot be undone")


class Annotators(Resource):
    @operation("Each annotator's standing", query=Identities, lists=Standing)
    def get(self, request: Request, name: str, query: Identities) -> Listing:
        found = annotators_of(study_for(request.user, name))
        return Listing(found, lambda rows: standings(rows, query.address(request)))

    @operation("Make personal links", body=Invitation, gives=Links, status=201)
    def post(self, request: Request, name: str, body: Invitation) -> Links:
        made = annotators.invite(study_for(request.user, name), body.count)
        return Links(links={one.pseudonym: site_address(request) + one.path for one in made})


class OneAnnotator(Resource):
    @operation("Exclude, reinstate or revoke an annotator", body=AnnotatorChange, gives=Standing)
    def patch(self, request: Request, name: str, pseudonym: str, body: AnnotatorChange) -> Standing:
        annotator = _annotator(request, name, pseudonym)
        if body.excluded is not None:
            (annotators.exclude if body.excluded else annotators.reinstate)(annotator)
        if body.revoked:
            annotators.revoke(annotator)
        return next(standings([_annotator(request, name, pseudonym)]))

    @operation("Erase an annotator and all that they gave")
    def delete(self, request: Request, name: str, pseudonym: str) -> None:
        annotators.erase(_annotator(request, name, pseudonym))


class Joining(Resource):
    @operation("The link that anyone may join through", gives=OpenLink)
    def get(self, request: Request, name: str) -> OpenLink:
        return _open_link(request, study_for(request.user, name))

    @operation("Make, resize or end the open link", body=Places, gives=OpenLink)
    def put(self, request: Request, name: str, body: Places) -> OpenLink:
        study = study_for(request.user, name)
        return _open_link(request, annotators.set_open_link(study, body.places))


def _annotator(request: Request, name: str, pseudonym: str) -> Annotator:
    return get_object_or_404(study_for(request.user, name).annotators, pseudonym=pseudonym)


def _open_link(request: Request, study: Study) -> OpenLink:
    return OpenLink(places=study.places, link=open_link(study, site_address(request)))
