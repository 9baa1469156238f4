"""The part of WordNet 3.0 that METEOR uses, shipped so that nothing is downloaded at run time.

To rebuild the data from WordNet's database files, such as Debian's `wordnet-base`:

    python -m metrics.automatic.wordnet /usr/share/wordnet
"""

import json
import lzma
import re
import sys
from collections import defaultdict
from pathlib import Path

from nltk.corpus.reader.wordnet import WordNetCorpusReader

_DATA = Path(__file__).parent / "data" / "wordnet.json.xz"
_FILES = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}


class WordNet:
    def __init__(self) -> None:
        self._parts = json.loads(lzma.decompress(_DATA.read_bytes()))
        # As text, since so many lists would keep the garbage collector busy for a second.
        self._lemmas: dict[str, dict[str, str]] = {part: defaultdict(str) for part in self._parts}
        for part, lemmas in self._lemmas.items():
            for synset in self._parts[part].pop("synsets"):
                for word in synset.lower().split():
                    lemmas[word] += f" {synset}"

    def synonyms(self, word: str) -> frozenset[str]:
        """The lemmas of its synsets as NLTK's reader finds them, less those of several words."""
        return frozenset(
            lemma
            for part in self._parts
            for form in (word, *self._base_forms(word, part))
            for lemma in self._lemmas[part].get(form, "").split()
        )

    def _base_forms(self, word: str, part: str) -> list[str]:
        rules = WordNetCorpusReader.MORPHOLOGICAL_SUBSTITUTIONS[part]
        return self._parts[part]["exceptions"].get(word) or [
            word.removesuffix(old) + new for old, new in rules if word.endswith(old)
        ]


def build(folder: Path) -> None:
    parts = {}
    for part, name in _FILES.items():
        synsets = set()
        for line in (folder / f"data.{name}").read_text(encoding="utf-8").splitlines():
            if not line.startswith(" "):
                fields = line.split()
                lemmas = fields[4 : 4 + 2 * int(fields[3], 16) : 2]
                words = [re.sub(r"\(\w+\)$", "", word) for word in lemmas if "_" not in word]
                synsets.add(" ".join(words))
        lines = (folder / f"{name}.exc").read_text(encoding="utf-8").splitlines()
        exceptions = {word: forms for word, *forms in map(str.split, lines) if "_" not in word}
        parts[part] = {"synsets": sorted(synsets - {""}), "exceptions": exceptions}
    _DATA.write_bytes(lzma.compress(json.dumps(parts, separators=(",", ":")).encode(), preset=9))


if __name__ == "__main__":
    build(Path(sys.argv[1]))
