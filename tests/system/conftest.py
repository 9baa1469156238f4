import uuid
from contextlib import closing

import psycopg2
import pytest

from tests.system import services
from tests.system.browser import LAPTOP, chromium


@pytest.fixture(scope="session")
def postgres():
    with services.postgres() as address:
        yield address


@pytest.fixture
def database_url(postgres):
    name = f"db{uuid.uuid4().hex}"
    with closing(psycopg2.connect(f"{postgres}/postgres")) as connection:
        connection.autocommit = True
        connection.cursor().execute(f"CREATE DATABASE {name}")
    return f"{postgres}/{name}"


@pytest.fixture(params=["sqlite", "postgresql"])
def site(request, tmp_path):
    url = request.getfixturevalue("database_url") if request.param == "postgresql" else ""
    return services.Site(tmp_path, DATABASE_URL=url)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    context, faults = browser.new_context(viewport=LAPTOP), []
    context.on("weberror", lambda error: faults.append(str(error.error)))
    context.on("console", lambda m: "Content Security Policy" in m.text and faults.append(m.text))
    yield context.new_page()
    context.close()
    assert faults == []
