"""A table in a database, as a schema takes it; and what a result gives back for it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import pyarrow as pa

from outlier_checks.atomic import Outputs
from outlier_checks.backends.arrow import edited, to_frame
from outlier_checks.backends.database.connecting import kind_of_database, reporting, transaction_in
from outlier_checks.backends.database.database import Database
from outlier_checks.backends.database.names import parts_of, qualified
from outlier_checks.backends.database.snapshot import Snapshot
from outlier_checks.backends.database.writing import EditedPartition, write_table
from outlier_checks.backends.needs import Needs
from outlier_checks.engine.backend import Columns, Outline, Output, Partition
from outlier_checks.engine.edits import Edits
from outlier_checks.errors import DatabaseError


def table(database: Any, name: str) -> DatabaseTable:
    """A table or view in a database, for `validate`, `inspect` and `fit`.

    To write the outcome, use it in a `with` block. That is one transaction: the tables appear
    together when the block ends well, and otherwise nothing changes.

    Args:
        database: A URL such as `duckdb:///lake.db`, `sqlite:///app.db` or
            `postgresql://user@host/name`; or an open connection of duckdb, sqlite3 or psycopg.
        name: `trips`, or with its schema `raw.trips`.

    >>> import sqlite3, outlier_checks as oc
    >>> connection = sqlite3.connect(":memory:")
    >>> _ = connection.execute("CREATE TABLE trips AS VALUES (1), (2), (3), (4), (99)")
    >>> schema = oc.OutlierSchema(checks=oc.check("mad", columns="column1", action="drop"))
    >>> with table(connection, "trips") as trips:
    ...     schema.validate(trips).to_table("clean")
    >>> connection.execute("SELECT max(column1) FROM clean").fetchone()
    (4,)
    >>> connection.close()
    """
    return DatabaseTable(database, [name])


class DatabaseTable:
    """Several `names` are taken as one table, which can be judged but not written."""

    def __init__(self, database: object, names: Sequence[str], *, replace: bool = False) -> None:
        kind_of_database(database)
        for name in names:
            parts_of(name)
        self._database, self.names, self.replace = database, names, replace
        self.transaction: Transaction | None = None

    def __repr__(self) -> str:
        return f"<DatabaseTable {', '.join(self.names)}>"

    def __enter__(self) -> Self:
        if self.transaction is not None and self.transaction.is_open:
            raise DatabaseError(f"{self.names[0]}: the table is already in a with block")
        self.transaction = Transaction(self._database, self.names)
        return self

    def __exit__(self, *failure: Any) -> None:
        assert self.transaction is not None
        self.transaction.ending.__exit__(*failure)

    def check_targets(self, targets: Sequence[str]) -> None:
        """Inside the `with` block: refuse, before any work is done, what `write` would."""
        assert self.transaction is not None
        for target in targets:
            if targets.count(target) > 1:
                raise DatabaseError(f"{target}: named for two outputs; give each a name of its own")
            self.transaction.check_target(target, replace=self.replace)

    def open_for(self, needs: Needs) -> DatabaseBackend:
        if self.transaction is not None and self.transaction.is_open:
            snapshots = [self.transaction.snapshot(name, needs) for name in self.names]
            return DatabaseBackend(snapshots, needs, self.transaction, self.replace)
        with transaction_in(self._database, writing=False) as database:
            snapshots = [Snapshot(database, name, needs, numbered=False) for name in self.names]
        return DatabaseBackend(snapshots, needs, None, self.replace)


class Transaction:
    """One in which tables are judged and written."""

    def __init__(self, database: object, sources: Sequence[str]) -> None:
        self.ending = ExitStack()
        self.database: Database = self.ending.enter_context(transaction_in(database, writing=True))
        self.ending.push(self._finish)
        self.is_open = True
        self._sources, self._copies = sources, list[str]()
        self._written: dict[str, str] = {}
        """The qualified name of each output."""

    def _finish(self, kind: type[BaseException] | None, *_: object) -> None:
        self.is_open = False
        for relation in self._copies if kind is None else ():
            self.database.execute(f"DROP TABLE {relation}")

    def snapshot(self, name: str, needs: Needs) -> Snapshot:
        snapshot = Snapshot(self.database, name, needs, numbered=True)
        self._copies.append(snapshot.relation)
        return snapshot

    def check_target(self, target: str, *, replace: bool) -> str:
        """Return the qualified name that every statement about `target` must use."""
        if target in self._sources:
            raise _overwrites(target, target)
        with reporting(type(self.database), target):
            resolved = self.database.resolve_target(target)
            if not self.database.has(resolved):
                return resolved
            if self.database.is_in_hierarchy(resolved):
                raise DatabaseError(
                    f"{target}: the table is a partition, parent or child of another table, which "
                    "would lose rows if it were replaced; name another output"
                )
        if not replace:
            raise DatabaseError(
                f"{target}: the table exists; pass --replace or replace=True to replace it"
            )
        return resolved

    def prepare_target(self, target: str, *, replace: bool) -> str:
        """Drop the table if it exists, and return its qualified name."""
        resolved = self.check_target(target, replace=replace)
        if self.database.has(resolved):
            # One table has many spellings, such as trips and main.TRIPS.
            in_use = {name: name for name in self._sources} | self._written
            present = [name for name in in_use if self.database.has(in_use[name])]
            self.database.execute(f"DROP TABLE {qualified(resolved)}")
            for name in present:
                if not self.database.has(in_use[name]):
                    raise _overwrites(target, name)
        self._written[target] = resolved
        return resolved


def _overwrites(target: str, other: str) -> DatabaseError:
    return DatabaseError(f"{target}: would overwrite {other}, which this run uses; name another")


class DatabaseBackend:
    def __init__(
        self,
        snapshots: list[Snapshot],
        needs: Needs,
        transaction: Transaction | None,
        replace: bool,
    ) -> None:
        self.snapshots, self.transaction, self.replace = snapshots, transaction, replace
        names = list(snapshots[0].types)
        self._dtypes = needs.dtypes(names)
        self.outline = Outline(
            names,
            [size for snapshot in snapshots for size in snapshot.spool.sizes],
            source=snapshots[0].table,
            problems=needs.lacking_an_index("database tables"),
            has_row_order=False,
        )

    def partitions(self, columns: Columns) -> Iterator[tuple[pa.Table, Partition]]:
        start = 0
        for rows in chain.from_iterable(snapshot.spool for snapshot in self.snapshots):
            yield rows, Partition(to_frame(rows, columns, self._dtypes, start), start)
            start += rows.num_rows

    def map(self, work: Callable[[Partition], Output], columns: Columns) -> Iterator[Output]:
        return (work(partition) for _, partition in self.partitions(columns))

    def apply(self, edit: Callable[[Partition], Edits], columns: Columns) -> EditedTable:
        return EditedTable(self, edit, columns)

    def column(self, table: EditedTable, name: str) -> pa.ChunkedArray:
        return table.to_arrow()[name]


@dataclass(frozen=True, repr=False)
class EditedTable:
    """A result's `clean`, `quarantine` or `scores`. Nothing is made of it until it is asked for."""

    _backend: DatabaseBackend
    _edit: Callable[[Partition], Edits]
    _columns: Columns

    def __repr__(self) -> str:
        return f"<EditedTable of {self._backend.outline.source}>"

    def _partitions(self) -> Iterator[EditedPartition]:
        for rows, partition in self._backend.partitions(self._columns):
            yield EditedPartition(rows, partition.start, self._edit(partition))

    def to_arrow(self) -> pa.Table:
        """In memory, with only the columns that the schema reads or adds."""
        tables = [edited(rows, edits) for rows, _, edits in self._partitions()]
        return pa.concat_tables(tables, promote_options="permissive")

    def to_table(self, name: str, *, replace: bool = False) -> None:
        """Write it to the source's database, inside the `with` block of `oc.table`.

        Args:
            name: The new table.
            replace: Allow dropping a table of that name, unless it is the source.
        """
        transaction = self._backend.transaction
        if transaction is None or not transaction.is_open:
            raise DatabaseError(
                f"{name}: a table is written in the transaction that judged its source; do both "
                "inside: with oc.table(...) as source"
            )
        (snapshot,) = self._backend.snapshots
        try:
            with reporting(type(transaction.database), name):
                target = transaction.prepare_target(name, replace=replace)
                write_table(snapshot, self._partitions(), target)
        except BaseException as error:
            # A caller who catches this must not go on to commit half of the work.
            transaction.ending.__exit__(type(error), error, error.__traceback__)
            raise

    def write(self, outputs: Outputs, target: str) -> None:
        """`to_table`, with the commit put off until the `outputs` are in place."""
        self.to_table(target, replace=self._backend.replace)
        assert self._backend.transaction is not None
        outputs.enlist(self._backend.transaction.ending.pop_all())
