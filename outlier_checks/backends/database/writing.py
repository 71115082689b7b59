"""Make a table from a numbered snapshot and its edits. Only the edits go to the database."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from outlier_checks.backends.arrow import from_series, with_cells
from outlier_checks.backends.database.database import BLOCK_CELLS, sql_type
from outlier_checks.backends.database.names import qualified, quoted
from outlier_checks.backends.database.snapshot import POSITION, Snapshot
from outlier_checks.engine.edits import Edits
from outlier_checks.threads import slices


class EditedPartition(NamedTuple):
    rows: pa.Table
    start: int
    edits: Edits


def write_table(snapshot: Snapshot, partitions: Iterable[EditedPartition], target: str) -> None:
    """Every partition's edits name the same columns."""
    database, remaining = snapshot.database, iter(partitions)
    edits = (first := next(remaining)).edits
    changed = list(edits.changed)
    added = {str(name): sql_type(from_series(edits.column(name)).type) for name in edits.added}
    copied = {name: kind for name, kind in snapshot.types.items() if name not in edits.removed}

    # The CASE gives a column's type without any constraint that the type has.
    columns = [f"{POSITION} AS position", "CAST(NULL AS BOOLEAN) AS kept"]
    values = {name: f"source.{quoted(name)}" for name in copied}
    for at, name in enumerate(map(str, changed)):
        columns += [f"CAST(NULL AS BOOLEAN) AS changed{at}"]
        columns += [f"CASE WHEN {POSITION} < 0 THEN {quoted(name)} END AS cell{at}"]
        values[name] = f"CASE WHEN edit.changed{at} THEN edit.cell{at} ELSE {values[name]} END"
    for at, (name, kind) in enumerate(added.items()):
        columns += [f"CAST(NULL AS {kind}) AS added{at}"]
        values[name] = f"edit.added{at}"
    listed = database.create_temporary(
        f"SELECT {', '.join(columns)} FROM {snapshot.relation} LIMIT 0"
    )
    for partition in chain([first], remaining):
        rows = _listed(partition, changed)
        for part in slices(rows.num_rows, BLOCK_CELLS // rows.num_columns):
            database.load(listed, rows[part])

    query = (
        f"{snapshot.relation} AS source LEFT JOIN {listed} AS edit ON edit.position = {POSITION} "
        f"WHERE coalesce(edit.kept, {int(not added)} = 1) ORDER BY {POSITION}"
    )
    if not copied:
        query = f"{listed} AS edit ORDER BY edit.position"
    database.create(target, qualified(snapshot.table), copied, added)
    for name in copied:
        if name in edits.changed and name in snapshot.nullified:
            database.allow_nulls(target, name)
    database.execute(
        f"INSERT INTO {qualified(target)} SELECT {', '.join(values.values())} FROM {query}"
    )
    database.execute(f"DROP TABLE {listed}")


def _listed(partition: EditedPartition, changed: Sequence[Hashable]) -> pa.Table:
    """The rows that are dropped or changed; or, if columns are added, the rows that are kept."""
    table, start, edits = partition
    rows, kept = edits.rows, np.ones(len(edits.rows), bool)
    cells = [edits.cells(name) for name in changed]
    if not edits.added:
        is_kept = np.zeros(table.num_rows, bool)
        is_kept[rows] = True
        is_listed = ~is_kept
        for new in cells:
            is_listed[new.index] = True
        rows, kept = np.flatnonzero(is_listed), is_kept[is_listed]
    columns = [start + rows, kept]
    for name, new in zip(changed, cells, strict=True):
        is_changed = np.isin(rows, new.index)
        picks = pa.array(rows, mask=~is_changed)
        columns += [is_changed, with_cells(table[name], new).take(picks)]
    columns += [from_series(edits.column(name)) for name in edits.added]
    return pa.table(columns, [f"column{at}" for at in range(len(columns))])
