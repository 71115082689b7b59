"""A baseline in memory."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from outlier_checks.atomic import Outputs
from outlier_checks.baseline.storage import Entry, identity, read_entries, to_json
from outlier_checks.errors import BaselineError
from outlier_checks.judging.fit import Fit
from outlier_checks.spec.rule import Rule
from outlier_checks.storage import Location


class ReferenceShares(NamedTuple):
    """How much of the reference one rule evaluated."""

    unjudged: float
    """Of the rows in scope."""
    in_scope: float | None
    """Of all rows; None if the baseline does not tell."""


class Baseline:
    """Every rule's fit on a reference. It never changes, so schemas and threads may share one.

    >>> import pandas as pd, outlier_checks as oc
    >>> schema = oc.load_schema({"outliers": [{"method": "iqr", "columns": ["x"]}]})
    >>> baseline = schema.fit(pd.DataFrame({"x": [1, 2, 3, 4, 5]}))
    >>> schema.with_baseline(baseline).inspect(pd.DataFrame({"x": [99]})).outliers.reason[0]
    'x 99 is above 7, the IQR fence'
    """

    def __init__(
        self, entries: Iterable[Entry], source: str = "the baseline", notes: Sequence[str] = ()
    ) -> None:
        self.entries = tuple(entries)
        self.notes = list(notes)
        """What to know of how the rules were fitted."""
        self._source = source
        self._by_identity = {repr(identity(entry.rule)): entry for entry in self.entries}

    @classmethod
    def load(cls, path: Location) -> Baseline:
        """Read a file that `save` or the command wrote, in this release or an earlier one."""
        return cls(read_entries(path), str(path))

    def save(self, path: Location, *, store_rows: bool = False) -> None:
        """Write the baseline to a file.

        Args:
            path: Where to write. An earlier file stays as it was unless all goes well.
            store_rows: Allow fits that hold rows of the reference, as those of knn and lof do.
        """
        text = self.to_json(store_rows=store_rows)
        with Outputs() as outputs:
            outputs.write_text(path, text)

    def to_json(self, *, store_rows: bool = False) -> str:
        """The text that `save` writes."""
        if not store_rows and (holding := [e.rule.title for e in self.entries if e.holds_rows]):
            raise BaselineError(
                f"the fit of {', '.join(holding)} holds rows of the data, which anyone with the "
                "file could read; to save them, pass --store-rows or store_rows=True, or use a "
                "method that holds none, such as conditional"
            )
        return to_json(self.entries)

    @property
    def summary(self) -> pd.DataFrame:
        """What each rule flags on the reference, and whether its fit holds values of the data."""
        rows = [
            (
                e.rule.title,
                e.rule.method,
                e.flagged,
                e.flagged / max(e.rows, 1),
                e.unjudged,
                e.holds_values,
            )
            for e in self.entries
        ]
        return pd.DataFrame(
            rows, columns=["rule", "method", "flagged", "share", "unjudged", "holds_values"]
        )

    def fit_for(self, rule: Rule) -> Fit | None:
        """None for a rule that has no baseline. Raises `BaselineError` for one fitted otherwise."""
        if not rule.has_baseline:
            return None
        wanted = identity(rule)
        if found := self._by_identity.get(repr(wanted)):
            fit = found.fit
            needs_centre = rule.min_deviation is not None or rule.action == "replace"
            if fit is None or (needs_centre and fit.medians is None and len(fit.encodings) == 1):
                raise BaselineError(
                    f'{self._source} holds no median, which the rule "{rule.title}" needs for '
                    "min_deviation or replace; fit it again"
                )
            return fit
        cause = f"it has no {rule.method} rule on {', '.join(map(str, rule.columns))}"
        for entry in self.entries:
            stored = identity(entry.rule)
            related = entry.rule.columns == rule.columns or entry.rule.title == rule.title
            if entry.rule.method == rule.method and (related or rule.detector.arity != "one"):
                cause = "; ".join(
                    f"it was fitted with {key}: {stored[key]}, but the schema has {key}: {value}"
                    for key, value in wanted.items()
                    if repr(stored[key]) != repr(value)
                )
                if related:
                    break
        raise BaselineError(
            f'{self._source} does not suit the rule "{rule.title}": {cause}; fit it again'
        )

    def get_reference_shares(self, rule: Rule) -> ReferenceShares | None:
        """Return None if `rule` was not run on the reference."""
        entry = self._by_identity.get(repr(identity(rule)))
        if entry is None:
            return None
        if entry.out_of_scope is None:
            # Any rule without `where` has counted all the reference's rows.
            row_count = next((e.rows for e in self.entries if e.rule.where is None), 0)
        else:
            row_count = entry.rows + entry.out_of_scope
        in_scope = entry.rows / row_count if row_count else None
        return ReferenceShares(entry.unjudged / max(entry.rows, 1), in_scope)

    def renamed(self, names: Mapping[Any, Any]) -> Baseline:
        entries = [entry._replace(rule=entry.rule.renamed(names)) for entry in self.entries]
        return Baseline(entries, self._source, self.notes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Baseline) and (
            self is other or to_json(self.entries) == to_json(other.entries)
        )

    def __hash__(self) -> int:
        return hash(frozenset(self._by_identity))

    def __deepcopy__(self, memo: object) -> Baseline:
        return self

    def __repr__(self) -> str:
        return f"<Baseline of {len(self.entries)} rules>"
