from django.contrib import admin
from django.urls import include, path

from annotation.views.throttles import SignIn

urlpatterns = [
    path("admin/login/", SignIn.as_view()),  # In place of the admin's own, which has no throttle.
    path("admin/", admin.site.urls),
    path("", include("annotation.urls")),
]
