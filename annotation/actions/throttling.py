"""Limits how often something is tried, across all processes. It knows nobody's address."""

import math
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from annotation.models import Allowance


@dataclass(frozen=True)
class Throttle:
    """Each subject has `burst` tries, and earns one back every `interval`."""

    name: str
    burst: int
    interval: timedelta

    @transaction.atomic
    def take(self, subject: str) -> int:
        """Spend a try and return 0, or else return the seconds until there is one."""
        now = timezone.now()
        allowance, new = Allowance.objects.select_for_update().get_or_create(
            key=self._key(subject), defaults={"whole_at": now}
        )
        whole_at = max(allowance.whole_at, now) + self.interval
        if (wait := whole_at - now - self.burst * self.interval) > timedelta(0):
            return math.ceil(wait.total_seconds())
        allowance.whole_at = whole_at
        allowance.save(update_fields=["whole_at"])
        if new:
            Allowance.objects.filter(whole_at__lt=now - timedelta(minutes=1)).delete()
        return 0

    def forgive(self, subject: str) -> None:
        Allowance.objects.filter(key=self._key(subject)).delete()

    def _key(self, subject: str) -> str:
        # A username that failed may be a password typed into the wrong field.
        return salted_hmac(self.name, ascii(subject), algorithm="sha256").hexdigest()
