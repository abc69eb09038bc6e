"""Categories, and the ways in which one level gets spelled."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from outfold.core.arrays import IntArray
from outfold.tables.cells import Column, Distinct

_TRUTH = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Levels:
    """Known texts. Another spelling (7 for 007, YES for yes) is recognised where it fits only one of them."""

    texts: tuple[str, ...] = ()

    def code(self, text: str) -> int:
        """Return the position of a tidy text, or -1."""
        code = self._exact.get(text)
        return self._loose.get(_loose_key(text), -1) if code is None else code

    def codes(self, texts: Column) -> IntArray:
        return np.array([self.code(text) for text in texts.tolist()], dtype=np.int64)

    def respell(self, cells: Distinct) -> Distinct:
        """Spell known levels as they are stored, and keep the rest."""
        texts = [text if (code := self.code(text)) < 0 else self.texts[code] for text in cells.texts.tolist()]
        return cells.renamed(pd.Series(texts, dtype="str"))

    def __getstate__(self) -> dict[str, tuple[str, ...]]:
        return {"texts": self.texts}

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {text: code for code, text in enumerate(self.texts)}

    @cached_property
    def _loose(self) -> dict[str, int]:
        keys = [_loose_key(text) for text in self.texts]
        counts = Counter(keys)
        return {key: code for code, key in enumerate(keys) if counts[key] == 1}


def merge_cases(cells: Distinct) -> Distinct:
    """Spell yes, Yes, YES and `yes.` as the commonest of them. Codes such as Aa, aa and hId stay apart."""
    keys = cells.texts.str.lower().str.rstrip(".")
    if not (narrow := keys.str.isascii()).all():
        keys = keys.where(narrow, keys[~narrow].str.normalize("NFKC"))
    # Texts in one case have keys as distinct as themselves, which spares hashing a million identifiers.
    if (keys == cells.texts).all() or (keys.str.upper() == cells.texts).all() or keys.is_unique:
        return cells
    texts = cells.texts[keys.duplicated(keep=False) & ((keys.str.len() > 2) | (keys == "no"))]
    plain = (
        texts.str.islower() | texts.str.isupper() | texts.str.istitle() | (texts == texts.str.capitalize())
    )
    words = texts[plain.groupby(keys[texts.index]).transform("all").astype(bool)]
    ranked = pd.DataFrame({"text": words, "rarity": -cells.counts()[words.index]})
    ranked = ranked.sort_values(["rarity", "text"])
    commonest = ranked["text"].groupby(keys[ranked.index]).transform("first")
    return cells.renamed(commonest.reindex(cells.texts.index).fillna(cells.texts))


def _loose_key(text: str) -> str:
    key = unicodedata.normalize("NFKC", text).casefold().rstrip(".")
    if number := re.fullmatch(r"(-?)0*(\d+)(?:[.,](\d*?)0*)?", key):
        return f"{number[1]}{number[2]}.{number[3] or ''}".removesuffix(".")
    return _TRUTH.get(key, key)
