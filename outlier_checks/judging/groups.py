"""The rows of a table, bucketed once by the values of its key columns."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from outlier_checks.detectors.core.arrays import Ints, Mask
from outlier_checks.detectors.core.grouping import stable_order
from outlier_checks.judging.labels import factorize, label_texts, narrowed

Key = tuple[str | None, ...]


class Groups:
    """Null is a key like any other. A code may belong to no row."""

    def __init__(self, keys: Sequence[pd.Series]) -> None:
        self.names: list[Hashable] = [key.name for key in keys]
        self._factors = [factorize(key) for key in keys]
        codes, values = self._factors[0]
        self.codes: Ints = codes + 1
        self.count = len(values) + 1
        for codes, values in self._factors[1:]:
            self.codes, combined = pd.factorize(self.codes * (len(values) + 1) + (codes + 1))
            self.count = len(combined)
        self._factors = [(narrowed(codes, len(values)), values) for codes, values in self._factors]
        self.sizes: Ints = np.bincount(self.codes, minlength=self.count)
        self._order: Ints | None = None

    def bucketed(self, usable: Mask | None = None) -> tuple[Ints, Ints]:
        """The positions of the usable rows, group after group, and the size of each group."""
        if self._order is None:
            self._order = stable_order(self.codes, self.count)
        if usable is None:
            return self._order, self.sizes
        left_out = np.bincount(self.codes[~usable], minlength=self.count)
        return self._order[usable[self._order]], self.sizes - left_out

    def some_rows(self) -> Ints:
        """A row with each code, where there is one."""
        some_row = np.zeros(self.count, np.int64)
        some_row[self.codes] = np.arange(len(self.codes))
        return some_row

    def present(self, among: Mask | None = None) -> tuple[Ints, list[Key]]:
        """The codes that some row has, and their keys."""
        codes = np.flatnonzero(self.sizes if among is None else np.bincount(self.codes[among]))
        return codes, self.keys_of(self.some_rows()[codes])

    def keys_of(self, rows: Ints) -> list[Key]:
        parts = []
        for codes, values in self._factors:
            used, inverse = np.unique(codes[rows], return_inverse=True)
            texts: list[str | None] = [None] if len(used) and used[0] < 0 else []
            texts += label_texts(values[used[len(texts) :]])
            parts.append(np.array(texts, dtype=object)[inverse])
        return list(zip(*parts, strict=True))

    def describe(self, rows: Ints) -> list[str]:
        """As in "zone=JFK, day=3"."""
        _, first, inverse = np.unique(self.codes[rows], return_index=True, return_inverse=True)
        texts = [
            ", ".join(
                f"{name}={'(missing)' if part is None else part}"
                for name, part in zip(self.names, key, strict=True)
            )
            for key in self.keys_of(rows[first])
        ]
        return [texts[number] for number in inverse.tolist()]
