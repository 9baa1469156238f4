import pytest

from tests.system import services
from tests.system.browser import LAPTOP, chromium


@pytest.fixture(scope="session")
def postgres():
    with services.cluster() as server:
        yield server


@pytest.fixture
def database_url(postgres):
    return postgres.new_database()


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


@pytest.fixture
def stack(site):
    """The two ways to deploy: SQLite alone, and PostgreSQL with Redis."""
    if not site.env["DATABASE_URL"]:
        yield site
        return
    port = services.free_port()
    site.env["REDIS_URL"] = f"redis://127.0.0.1:{port}/0"
    with services.redis(port):
        yield site
