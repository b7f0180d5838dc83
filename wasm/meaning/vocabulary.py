"""Chooses the table's words, and counts them in texts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from corpus import Sense, Tool
from words import split

MIN_SERVERS = 2
MIN_WORDNET_USES = 4
MIN_PART = 3
ENDINGS = ("s", "es", "d", "ed", "ing")


def choose(pieces: Iterable[str], tools: Iterable[Tool], senses: Iterable[Sense]) -> list[str]:
    """Take the teacher's whole words, and those that servers share or WordNet uses often."""
    servers: dict[str, set[str]] = defaultdict(set)
    for tool in tools:
        text = " ".join([tool.server, tool.name, tool.description, *tool.parameters])
        for word in split(text, joined=True):
            servers[word].add(tool.server)
    uses = Counter(w for s in senses for w in split(" ".join([*s.lemmas, s.gloss, *s.examples])))
    words = {
        *pieces,
        *(word for word, names in servers.items() if len(names) >= MIN_SERVERS),
        *(word for word, count in uses.items() if count >= MIN_WORDNET_USES),
    }
    return sorted(w for w in words if w.isascii() and w.isalnum() and not w.isdigit())


class Vocabulary:
    """Numbers words as rows."""

    def __init__(self, words: Sequence[str]) -> None:
        self._index = {word: row for row, word in enumerate(words)}
        self._cached_rows = cache(self._rows)

    def _rows(self, word: str) -> tuple[int, ...]:
        """Look a word up as the engine's Table.Rows does."""
        index = self._index
        bases = (word.removesuffix(ending) for ending in ENDINGS)
        for form in (word, *(base for base in bases if len(base) >= MIN_PART)):
            if form in index:
                return (index[form],)
        for cut in range(len(word) - MIN_PART, MIN_PART - 1, -1):
            if word[:cut] in index and word[cut:] in index:
                return index[word[:cut]], index[word[cut:]]
        return ()

    def covers(self, text: str) -> bool:
        """Report whether a text has several words, nearly all of them known."""
        words = split(text)
        return len(words) > 1 and sum(word in self._index for word in words) >= 0.9 * len(words)

    def bags(self, texts: Sequence[str]) -> csr_array:
        """Return a row for each text, with the square root of each word's count."""
        rows: list[int] = []
        starts = [0]
        for text in texts:
            parts = set(split(text))
            for word in split(text, joined=True):
                if word in parts or word in self._index:
                    rows.extend(self._cached_rows(word))
            starts.append(len(rows))
        ones = np.ones(len(rows), np.float32)
        bags = csr_array((ones, rows, starts), shape=(len(texts), len(self._index)))
        bags.sum_duplicates()
        return bags.sqrt()
