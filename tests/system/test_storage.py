"""Stored data lasts: through backups, migrations and a change of database."""

import json
import sqlite3
import stat
import subprocess
import zipfile
from contextlib import ExitStack, closing

import httpx

from tests.system import sample
from tests.system.crowd import Crowd, create, rate_everything, stored_pages
from tests.system.services import Site, until

MIGRATIONS = "module('django.db.migrations.recorder').MigrationRecorder.Migration.objects"
# Every column of every row, with times to the microsecond.
ROWS = (
    "{m._meta.db_table: [[bytes(v).hex() if isinstance(v, bytes | memoryview)"
    " else v if isinstance(v, dict | list) else str(v) for v in row]"
    " for row in m._base_manager.order_by('pk').values_list()]"
    " for m in module('django.apps').apps.get_models(include_auto_created=True)}"
)


def new_site(folder, **variables):
    folder.mkdir()
    return Site(folder, **variables)


def files(site):
    home = site.folder / "home"
    found = [home / "secret-key", *(home / "artifacts").rglob("*.*")]
    return {path.relative_to(home): path.read_bytes() for path in found}


def finishes_the_study(site):
    with site.serving(), httpx.Client(timeout=60) as client:
        for token in site.query("[a.token for a in Annotator.objects.order_by('pk')]"):
            rate_everything(f"{site.address}/a/{token}/", client)
    assert len(stored_pages(site)) == 4 * 2


def test_the_committed_sample_opens_through_every_migration_and_rating_goes_on(tmp_path):
    site = Site(tmp_path)
    sample.load(site)
    now = [json.loads(line) for line in site.run("export", "pilot").splitlines()]
    then = [json.loads(line) for line in sample.RATINGS.read_text(encoding="utf-8").splitlines()]
    assert len(then) == 24
    assert [{key: new[key] for key in old} for old, new in zip(then, now, strict=True)] == then
    assert json.loads(site.run("report", "pilot", "--format", "json"))["metrics"]["bleu"]
    finishes_the_study(site)


def test_everything_survives_the_trip_from_sqlite_to_postgresql_and_back(database_url, tmp_path):
    first = new_site(tmp_path / "first")
    sample.fill(first)
    first.query(
        "StoredReport.objects.create(study=Study.objects.get(), study_version=1,"
        " bundle=bytes(range(256)), built_at=Study.objects.get().created_at).pk"
    )
    (first.folder / "home/artifacts/checkpoints/one").mkdir(parents=True)
    (first.folder / "home/artifacts/checkpoints/one/model.safetensors").write_bytes(b"\0\1" * 999)
    rows = first.query(ROWS)
    assert all(rows[f"annotation_{name}"] for name in ("page", "revision", "score", "job"))

    second = new_site(tmp_path / "second", DATABASE_URL=database_url)
    third = new_site(tmp_path / "third")
    for source, target in ((first, second), (second, third)):
        source.run("backup", tmp_path / "backup.zip")
        target.run("restore", tmp_path / "backup.zip")
        assert (target.query(ROWS), files(target)) == (rows, files(first))
    for path in (tmp_path / "backup.zip", third.folder / "home/secret-key"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600

    again = second.attempt("restore", tmp_path / "backup.zip")
    assert (again.returncode, "already holds data" in again.stderr) == (1, True)
    finishes_the_study(second)  # New rows get new ids.


def test_a_backup_made_under_load_holds_all_that_was_acknowledged_before_it(site, tmp_path):
    create(site, 3000)
    with site.serving(), Crowd(site.invite("pilot", 2)).rating() as crowd:
        until(lambda: len(crowd.acknowledged) > 5)
        before = set(crowd.acknowledged)
        site.run("backup", "backup.zip")
        assert len(crowd.acknowledged) > len(before)
    copy = new_site(tmp_path / "copy")
    copy.run("restore", site.folder / "backup.zip")
    pages = stored_pages(copy)
    assert before <= {page["seconds"] for page in pages} <= set(crowd.acknowledged)
    assert copy.query("Slot.objects.filter(filled=True).count()") == len(pages)
    assert crowd.refusals == {}


def test_sqlite_is_copied_before_it_is_migrated_and_an_older_backup_is_brought_forward(tmp_path):
    site = new_site(tmp_path / "old")
    create(site, 2)
    assert not (site.folder / "home/backups").exists()
    site.run("migrate", "sessions", "zero")
    site.run("backup", tmp_path / "old.zip")
    assert "before migrating" in site.attempt("invite", "pilot", "--count", 1).stderr
    (path,) = (site.folder / "home/backups").iterdir()
    with closing(sqlite3.connect(path)) as copy:
        tables = {name for (name,) in copy.execute("SELECT name FROM sqlite_master")}
        assert copy.execute("SELECT name FROM annotation_study").fetchall() == [("pilot",)]
    assert (path.name, "django_session" in tables) == (
        "before-sessions-0001_initial.sqlite3",
        False,
    )

    new = new_site(tmp_path / "new")
    new.run("restore", tmp_path / "old.zip")
    assert new.query("Item.objects.count()") == 2


def test_processes_that_start_at_once_migrate_once_and_refuse_a_newer_database(site):
    with ExitStack() as running:
        processes = []
        for number in range(3):
            # On PostgreSQL they share no folder, as on three machines.
            folder = site.folder / str(number) if site.env["DATABASE_URL"] else site.folder
            folder.mkdir(exist_ok=True)
            other = Site(folder, DATABASE_URL=site.env["DATABASE_URL"])
            started = other.start("export", "none", stderr=subprocess.PIPE, text=True)
            processes.append(running.enter_context(started))
        said = {process.communicate(timeout=120)[1] for process in processes}
    assert len(said) == 1, said
    assert "no study" in said.pop()
    applied = site.query(f"[f'{{m.app}}.{{m.name}}' for m in {MIGRATIONS}.all()]")
    assert len(applied) == len(set(applied)) > 10

    site.query(f"{MIGRATIONS}.create(app='annotation', name='9999_future').pk")
    for command in (["serve", "--port", site.port], ["migrate"]):
        result = site.attempt(*command)
        assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
        assert "newer version of Rejoinder" in result.stderr


def test_a_backup_that_cannot_be_used_is_refused_and_leaves_nothing(tmp_path):
    source, target = new_site(tmp_path / "source"), new_site(tmp_path / "target")
    create(source, 2)
    sound = (source.run("backup", "b.zip"), zipfile.ZipFile(source.folder / "b.zip"))[1]
    target.run("migrate")
    before = files(target)
    faults = {
        "newer version": "INSERT INTO django_migrations VALUES (999, 'annotation', '9', date())",
        "foreign key": "DELETE FROM annotation_system",
        "not a sound one": "DROP TABLE annotation_study",
    }
    for cause, statement in faults.items():
        path = sound.extract("db.sqlite3", tmp_path)
        with closing(sqlite3.connect(path)) as database:
            database.executescript(statement)
        with zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
            archive.write(path, "db.sqlite3")
            archive.writestr("secret-key", "another")
            archive.writestr("artifacts/items/a.jsonl", "{}")
        result = target.attempt("restore", tmp_path / "bad.zip")
        assert (result.returncode, len(result.stderr.splitlines())) == (1, 1), result.stderr
        assert cause in result.stderr
        assert (target.query("Study.objects.count()"), files(target)) == (0, before)
