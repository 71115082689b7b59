"""A table of constants for each group of a fit, joined to the rows by their keys."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from outlier_checks.judging.groups import Key
from outlier_checks.spec.expressions.tree import Node
from outlier_checks.sql.expressions import Translator
from outlier_checks.sql.labels import label_of, literals


class Lookup:
    """It gains a column for each constant that is asked for and is not the same in all groups."""

    def __init__(
        self, name: str, translator: Translator, by: Sequence[Node], keys: Mapping[Key, int]
    ) -> None:
        self.name, self._translator, self._by, self._keys = name, translator, by, keys
        self._columns: dict[tuple[str, ...], str] = {}
        self.join = self._join()

    @property
    def is_needed(self) -> bool:
        return bool(self._columns)

    def constant(self, by_entry: Sequence[str], alias: str | None = None) -> str:
        """A row's own; the last is for a row of a new group. Or that in the table's `alias`."""
        own, default = tuple(by_entry[entry] for entry in self._keys.values()), by_entry[-1]
        if set(own) <= {default}:
            return default
        column = self._columns.setdefault(own, f"value{len(self._columns)}")
        return f"{alias}.{column}" if alias else f"coalesce({self.name}.{column}, {default})"

    def number(self, by_entry: Iterable[float], alias: str | None = None) -> str:
        return self.constant(list(map(self._translator.sql.number, by_entry)), alias)

    def holds(self, by_entry: Iterable[object]) -> str:
        """A condition that is true in the groups of some entries."""
        return f"{self.constant([str(int(bool(each))) for each in by_entry])} = 1"

    def definition(self) -> str:
        """For a WITH clause. No two of its rows have one key, so the join repeats no row."""
        sql, rows = self._translator.sql, dict[tuple[str, ...], tuple[str, ...]]()
        aliases = []
        for key, values in zip(self._keys, zip(*self._columns, strict=True), strict=True):
            own, *others = product(*(["''"] if p is None else literals(sql, p, "=") for p in key))
            rows[own] = values
            aliases += [(other, values) for other in others]
        for alias, values in aliases:
            rows.setdefault(alias, values)
        names = [*(f"key{at}" for at in range(len(self._by))), *self._columns.values()]
        lines = ",\n".join(f"    ({', '.join([*key, *values])})" for key, values in rows.items())
        return f"{self.name} ({', '.join(names)}) AS (VALUES\n{lines}\n)"

    def _join(self) -> str:
        pairs = []
        for at, node in enumerate(self._by):
            known = {part for key in self._keys if (part := key[at]) is not None}
            label = label_of(self._translator, node, known)
            # Null is a key like any other. IS NOT DISTINCT FROM would not be a hash join.
            pairs.append(f"coalesce('=' || {label}, '') = {self.name}.key{at}")
        return f"LEFT JOIN {self.name} ON {' AND '.join(pairs)}"
