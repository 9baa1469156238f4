import os

from django.core.wsgi import get_wsgi_application

from rejoinder.starting import start_django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "rejoinder.settings")
start_django()
application = get_wsgi_application()
