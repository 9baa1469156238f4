import functools
import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.core.management import CommandError

from annotation.models import Corpus
from corpora.multiwoz import download
from corpora.multiwoz.reader import MultiWOZ
from tests.annotation.conftest import run


class Mirror(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith("/cut/"):
            self.send_response(200)
            self.send_header("Content-Length", "1000")
            self.end_headers()
            self.wfile.write(b"PK")
        elif self.path.startswith("/moved/"):
            self.send_response(302)
            self.send_header("Location", self.path.removeprefix("/moved"))
            self.end_headers()
        else:
            super().do_GET()


@pytest.fixture
def mirror(small_corpus, tmp_path, monkeypatch):
    """A local server whose 2.0 archive has the pinned hash, and whose 2.1 archive does not."""
    for version in download.BLOB_IDS:
        shutil.copy(small_corpus, tmp_path / f"MultiWOZ_{version}.zip")
    blob = subprocess.check_output(["git", "hash-object", small_corpus], text=True).strip()
    monkeypatch.setitem(download.BLOB_IDS, "2.0", blob)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(tmp_path) as address:
        yield address


@contextmanager
def serving(folder):
    handler = functools.partial(Mirror, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_a_verified_archive_is_registered_once(mirror):
    arguments = ("download", "multiwoz", "--version", "2.0", "--mirror")
    assert run(*arguments, mirror) == run(*arguments, f"{mirror}/moved/")
    corpus = Corpus.objects.get()
    assert run(*arguments, mirror).decode() == f"{corpus.name}\n"
    assert corpus.name.startswith("MultiWOZ_2.0-")
    assert len(MultiWOZ(corpus.path).items("test")) == 12


@pytest.mark.parametrize(
    ("folder", "cause"),
    [
        ("", "2.1.zip: is not the official archive: .* not c30d869f77"),
        ("/absent", "answered 404"),
        ("/cut", "cannot be fetched"),
    ],
)
def test_anything_else_is_refused_and_nothing_is_kept(mirror, folder, cause):
    with pytest.raises(CommandError, match=cause):
        run("download", "multiwoz", "--mirror", mirror + folder)
    assert not Corpus.objects.exists()
