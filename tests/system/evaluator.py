"""Run by `Site.query` inside an installation: evaluates one expression for each line read."""

import json
import sys
import traceback
from importlib import import_module

from django.db import connections

from annotation import models

for line in sys.stdin:
    try:
        answer = json.dumps(
            {"value": eval(json.loads(line), vars(models) | {"module": import_module})}
        )
    except Exception:
        answer = json.dumps({"error": traceback.format_exc()})
    connections.close_all()  # A test may stop or replace the database before it asks again.
    print(answer, flush=True)
