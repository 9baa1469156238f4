from pathlib import Path
from tempfile import TemporaryDirectory

import tests.environment  # noqa: F401 - keeps real databases and brokers out of reach
from tests.system.sample import fill, save
from tests.system.services import Site

with TemporaryDirectory() as folder:
    site = Site(Path(folder), PYTHONPATH=str(Path(__file__).parents[3]))
    fill(site)
    save(site)
