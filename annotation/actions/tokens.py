"""Tokens for the REST API."""

import hashlib
import secrets

from django.contrib.auth.models import User
from django.utils import timezone

from annotation.models import ApiToken
from corpora.names import check_label


def make_token(owner: User, name: str) -> str:
    """Returns the secret, which cannot be shown again."""
    check_label(name := name.strip(), "a token's name")
    secret = "rj_" + secrets.token_urlsafe(32)
    ApiToken.objects.create(owner=owner, name=name, digest=_digest(secret))
    return secret


def revoke_token(owner: User, token_id: int) -> None:
    owner.api_tokens.filter(pk=token_id).delete()


def use_token(secret: str) -> User | None:
    found = ApiToken.objects.filter(digest=_digest(secret), owner__is_active=True)
    if (token := found.select_related("owner").first()) is None:
        return None
    if token.used_on != (today := timezone.now().date()):
        found.update(used_on=today)
    return token.owner


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
