from django.conf import settings
from django.db import models


class ApiToken(models.Model):
    """Only its hash is kept, so a copy of the database gives nobody access."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    used_on = models.DateField(null=True, blank=True)

    def __str__(self) -> str:
        return self.name


class Allowance(models.Model):
    """How many tries a throttle has left for one subject, as the time when it has all again."""

    key = models.CharField(max_length=64, primary_key=True)
    whole_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.key
