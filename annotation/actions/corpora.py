from collections.abc import Sequence

from django.contrib.auth.models import User
from django.core.files import File

from annotation.actions.artifacts import register_corpus
from annotation.actions.uploads import staged_briefly
from annotation.models import Corpus
from corpora.multiwoz.files import CorpusFiles


def register_upload(owner: User, files: Sequence["File[bytes]"]) -> Corpus:
    """One archive, or a corpus's loose files."""
    with staged_briefly(owner, files) as upload:
        path = upload.files[0] if len(upload.files) == 1 else upload.gathered("multiwoz")
        return register_corpus(str(path), None, CorpusFiles(path).splits[-1])
