import zipfile

import pytest

from annotation.storage.archive import unpack
from corpora.errors import InputError
from tests.fuzzing import SOUND, attempt, zipped

BACKUP = {"db.sqlite3": "d", "secret-key": "k"}


@pytest.mark.parametrize("name", SOUND)
def test_a_damaged_file_is_read_or_refused_and_never_crashes_its_reader(name, tmp_path):
    taken = [attempt(name, seed, tmp_path) for seed in range(100)]
    assert (taken[0], False in taken) == (True, True)


@pytest.mark.parametrize(
    "name", ["../x", "/x", "artifacts/../../x", "artifacts/..\\..\\x", "artifacts/C:x", "address"]
)
def test_a_backup_cannot_write_outside_its_folders(name, tmp_path):
    (tmp_path / "b.zip").write_bytes(zipped(BACKUP | {name: "x"}))
    (tmp_path / "a/b").mkdir(parents=True)
    with pytest.raises(InputError, match="which no backup does"):
        unpack(tmp_path / "b.zip", tmp_path / "a/b")
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["b.zip"]


@pytest.mark.parametrize(("claimed", "cause"), [(10, "is damaged"), (2**60, "needs .* MB")])
def test_a_backup_unpacks_to_no_more_than_it_claims_and_the_disk_holds(claimed, cause, tmp_path):
    with zipfile.ZipFile(tmp_path / "b.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (BACKUP | {"artifacts/large": bytes(10**7)}).items():
            archive.writestr(name, content)
        archive.getinfo("artifacts/large").file_size = claimed
    (folder := tmp_path / "folder").mkdir()
    with pytest.raises(InputError, match=cause):
        unpack(tmp_path / "b.zip", folder)
    assert sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) < 20
