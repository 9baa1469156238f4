"""NLTK's own WordNet reader, on the files of Debian's `wordnet-base`."""

import shutil
from pathlib import Path
from unittest.mock import patch

import nltk
from nltk.corpus.reader.wordnet import WordNetCorpusReader

DEBIAN = Path("/usr/share/wordnet")


def nltk_wordnet(scratch: Path) -> WordNetCorpusReader:
    """The reader wants one file that Debian leaves out, and reads only from NLTK's own folders."""
    folder = shutil.copytree(DEBIAN, scratch / "wordnet")
    (folder / "lexnames").write_text("".join(f"{n:02} file{n} 1\n" for n in range(45)))
    nltk.data.path.append(str(scratch))
    with patch.object(WordNetCorpusReader, "map_wn", return_value=None):
        return WordNetCorpusReader(str(folder), None)
