"""Loaded before Django, so that no test can touch a real data folder, database or broker."""

import atexit
import os
import shutil
import tempfile

os.environ["REJOINDER_HOME"] = tempfile.mkdtemp(prefix="rejoinder-tests-")
atexit.register(shutil.rmtree, os.environ["REJOINDER_HOME"], ignore_errors=True)
os.environ["DJANGO_SETTINGS_MODULE"] = "rejoinder.settings"
os.environ["DATABASE_URL"] = os.environ.get("REJOINDER_TEST_DATABASE_URL", "")
for name in ("REDIS_URL", "REJOINDER_URL", "REJOINDER_HOSTS", "REJOINDER_LOG"):
    os.environ.pop(name, None)
if "PYTEST_XDIST_WORKER" in os.environ:  # Each core already has a test on it.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
# Tests start hundreds of processes, and each would compile the same sources again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
