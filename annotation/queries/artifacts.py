from annotation.models import Corpus
from corpora.errors import InputError


def corpus_named(name: str) -> Corpus:
    if corpus := Corpus.objects.filter(name=name).first():
        return corpus
    known = ", ".join(Corpus.objects.order_by("name").values_list("name", flat=True)[:20])
    raise InputError(f"there is no corpus named {name} (corpora: {known or 'none yet'})")
