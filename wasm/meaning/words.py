"""Cuts English and Chinese text into words, as wasm/engine/internal/words does."""

import re

_RUN = re.compile(r"[\u4e00-\u9fff]+|[A-Za-z0-9]+")
_CAMEL = re.compile(r"..(?<![A-Z])[A-Z]|..[A-Z](?!s$)[a-z]|^[A-Za-z]..+[A-Za-z][0-9]")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")


def is_chinese(word: str) -> bool:
    """Report whether a word has only Chinese characters."""
    return all("\u4e00" <= character <= "\u9fff" for character in word)


def split(text: str, *, joined: bool = False) -> list[str]:
    """Cut at punctuation and in camelCase, and cut Chinese into overlapping pairs.

    With joined, a camelCase word is also given whole, after its parts.
    """
    words: list[str] = []
    for run in _RUN.findall(text):
        if not run.isascii():
            words.extend(run[i : i + 2] for i in range(max(1, len(run) - 1)))
        elif _CAMEL.search(run):
            words.extend(part.lower() for part in _PART.findall(run) if len(part) > 1)
            if joined:
                words.append(run.lower())
        else:
            words.append(run.lower())
    return words
