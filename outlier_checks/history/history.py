"""The metrics of past batches."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from operator import attrgetter

import pandas as pd

from outlier_checks.atomic import Outputs
from outlier_checks.errors import SpecError, wrap_os_error
from outlier_checks.history.file import read_records, to_json
from outlier_checks.history.moments import instant_of, name_of, parse_moment
from outlier_checks.history.record import BatchRecord
from outlier_checks.storage import Location, exists, locked

KEPT_BATCHES = 1000

_instant = attrgetter("instant")


class History:
    """The metrics of past batches, in order of time. It never changes: methods return a new one.

    `History()` is empty. Pass it to `schema.inspect`, and `result.history` has the batch in it.

    >>> import outlier_checks as oc
    >>> schema = oc.load_schema({"batch": {"rows": {"min": 3}}})
    >>> result = schema.inspect(pd.DataFrame({"x": [1, 2]}), history=History(), batch="2026-04-01")
    >>> result.history.batches.to_numpy().tolist()
    [['2026-04-01', 'failed', 2, '2 rows, where at least 3 are required']]
    """

    def __init__(self) -> None:
        self._records: tuple[BatchRecord, ...] = ()
        self._changed: frozenset[float] = frozenset()
        """The instants of the batches recorded or accepted since the file was read."""
        self._key: frozenset[str] = frozenset()
        """The key columns of those batches, whose values `save` removes from every batch."""

    @classmethod
    def load(cls, path: Location) -> History:
        """Read a history. Raises `FileError` if it is missing or damaged.

        Args:
            path: A file, or the URL of one in an object store.

        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     History().save(f"{folder}/history.json")
        ...     History.load(f"{folder}/history.json")
        <History: empty>
        """
        history = cls()
        history._records = _in_order(read_records(path))
        return history

    def save(self, path: Location) -> None:
        """Write the latest 1,000 batches, all or nothing. Failed ones do not count among them.

        Args:
            path: A file, or the URL of one in an object store. Batches that other runs have
                recorded there are kept.

        >>> import tempfile
        >>> import outlier_checks as oc
        >>> schema, table = oc.load_schema({"batch": {}}), pd.DataFrame({"x": [1, 2]})
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = f"{folder}/history.json"
        ...     for day in ["2026-04-01", "2026-04-02"]:
        ...         schema.inspect(table, history=History(), batch=day).history.save(path)
        ...     History.load(path)
        <History: 2 from 2026-04-01 to 2026-04-02>
        """
        with wrap_os_error(path, "write"), locked(path), Outputs() as outputs:
            stored = read_records(path) if exists(path) else ()
            outputs.write_text(path, to_json(self._merged(stored), path))

    def accept(self, batch: object) -> History:
        """This history with a failed batch marked as right, so that its level passes from now on.

        Args:
            batch: The date or time that it was recorded under. Raises `SpecError` if none was.

        >>> import outlier_checks as oc
        >>> schema = oc.load_schema({"batch": {"rows": {"min": 3}}})
        >>> table = pd.DataFrame({"x": [1]})
        >>> history = schema.inspect(table, history=History(), batch="2026-04-01").history
        >>> history.accept("2026-04-01").batches.status.tolist()
        ['accepted']
        """
        moment = parse_moment(batch)
        record = self.find(instant_of(moment))
        if record is None:
            failed = [other.batch for other in self._records if other.status == "failed"]
            hint = f"; the latest that failed: {', '.join(failed[-3:])}" if failed else ""
            raise SpecError(f"the history has no batch {name_of(moment)}{hint}")
        if record.status != "failed":
            return self
        return self.with_record(_accepted(record))

    @property
    def batches(self) -> pd.DataFrame:
        """A row for each batch, the oldest first.

        >>> History().batches.columns.tolist()
        ['batch', 'status', 'rows', 'reasons']
        """
        cells = [(r.batch, r.status, r.rows, "; ".join(r.reasons)) for r in self._records]
        return pd.DataFrame(cells, columns=["batch", "status", "rows", "reasons"])

    def __len__(self) -> int:
        return len(self._records)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, History) and self._records == other._records

    def __repr__(self) -> str:
        if not self._records:
            return "<History: empty>"
        return f"<History: {len(self)} from {self._records[0].batch} to {self._records[-1].batch}>"

    def before(self, instant: float) -> Sequence[BatchRecord]:
        """The records of the batches before this second since 1970."""
        return self._records[: bisect_left(self._records, instant, key=_instant)]

    def find(self, instant: float) -> BatchRecord | None:
        """The record of the batch at this second since 1970."""
        place = bisect_left(self._records, instant, key=_instant)
        if place < len(self) and self._records[place].instant == instant:
            return self._records[place]
        return None

    def with_record(self, record: BatchRecord, key: Iterable[str] = ()) -> History:
        """This history with the batch added, or put in the place of an earlier run of it."""
        earlier = self.before(record.instant)
        later = self._records[bisect_right(self._records, record.instant, key=_instant) :]
        history = History()
        history._records = (*earlier, record, *later)
        history._changed = self._changed | {record.instant}
        history._key = self._key.union(key)
        return history

    def _merged(self, stored: Sequence[BatchRecord]) -> Sequence[BatchRecord]:
        """What is stored wins, except over what we changed; and an acceptance is never undone."""
        ours: Sequence[BatchRecord] = self._records
        if self._key:
            ours = [record.remove_values(self._key) for record in ours]
            stored = [record.remove_values(self._key) for record in stored]
        records = {record.instant: record for record in ours}
        for theirs in stored:
            is_ours = theirs.instant in self._changed
            if not is_ours or _accepted(records[theirs.instant]) == theirs:
                records[theirs.instant] = theirs
        return latest(_in_order(records.values()), KEPT_BATCHES)


def latest(records: Sequence[BatchRecord], count: int) -> Sequence[BatchRecord]:
    """The last batches. Failed ones do not count, so a lasting fault never pushes out the rest."""
    start = len(records)
    while start and count:
        start -= 1
        if records[start].status != "failed":
            count -= 1
    return records[start:]


def _accepted(record: BatchRecord) -> BatchRecord:
    return record.model_copy(update={"status": "accepted"})


def _in_order(records: Iterable[BatchRecord]) -> tuple[BatchRecord, ...]:
    return tuple(sorted({record.instant: record for record in records}.values(), key=_instant))
