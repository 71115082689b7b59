"""The rows that knn and lof keep, and among which they seek every row's neighbours."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Ints, Mask
from outlier_checks.detectors.models.neighbours.clusters import FEWEST_ROWS, small_clusters
from outlier_checks.detectors.models.neighbours.search import DECIMALS, Search
from outlier_checks.detectors.numerics.blas import one_blas_thread
from outlier_checks.detectors.numerics.bulk import Bulk
from outlier_checks.detectors.numerics.sampling import seeded_sample
from outlier_checks.detectors.numerics.scaling import Scaling
from outlier_checks.detectors.numerics.sizes import require_size
from outlier_checks.threads import CACHED_VALUES, map_in_threads, slices

MIN_ROWS = 10
MAX_COLUMNS = 100
MAX_NEIGHBORS = 500
SAMPLE_ROWS = 5000
_MOST_CELLS = 30_000
_ROUNDING_SLACK = 1e-4
_DENSE_ROWS = 600
_NEIGHBOURS_AT_ONCE = 1 << 17
_ROWS_AT_ONCE = 2500


@dataclass(frozen=True)
class Reference:
    scaling: Scaling
    standardised_rows: Floats
    neighbors: int

    @classmethod
    def of(cls, method: str, rows: Floats, neighbors: int) -> Reference:
        require_size(method, rows, min_rows=MIN_ROWS, max_columns=MAX_COLUMNS)
        scaling = Scaling.of(rows)
        sample = seeded_sample(rows, SAMPLE_ROWS, 0, scaling)
        # A far group, such as a code for "unknown", would otherwise be its own neighbourhood.
        bulk = Bulk.of(sample)
        if len(near := bulk.keep(sample)) >= max(MIN_ROWS // 2, len(sample) / 2):
            sample = near
        # With most rows as neighbours, every row would look alike.
        neighbors = min(neighbors, len(sample) // 3)
        reference = cls(scaling, scaling.apply(sample).round(DECIMALS), neighbors)
        if len(rows) - len(sample) < FEWEST_ROWS:
            return reference
        return reference._with_small_clusters(rows, bulk)

    @one_blas_thread()
    def _with_small_clusters(self, rows: Floats, bulk: Bulk) -> Reference:
        kept = self.standardised_rows
        some = kept[:: 1 + len(kept) // _DENSE_ROWS]
        spacing = Search(kept, self.neighbors).nearest(some, fitted=True)[0][:, -1]
        dense = some[spacing <= np.quantile(spacing, 0.9)]
        for ball, members in small_clusters(rows, self.scaling, dense):
            low, high = np.quantile(members, [0.25, 0.75], axis=0)
            is_sentinel = ((low == high) & ((low < bulk.lower) | (high > bulk.upper))).any()
            sampled, wanted = ball.holds(kept), FEWEST_ROWS + 3 * self.neighbors
            if not is_sentinel and np.count_nonzero(sampled) < wanted:
                added = self.scaling.apply(seeded_sample(members, wanted, 0, self.scaling))
                kept = np.vstack([kept[~sampled], added.round(DECIMALS)])
        return replace(self, standardised_rows=kept)

    @one_blas_thread()
    def own_neighbours(self) -> tuple[Floats, Ints]:
        """The distances and positions of each kept row's neighbours, nearest first."""
        rows = self.standardised_rows
        search = Search(rows, self.neighbors)
        found = map_in_threads(
            lambda part: search.nearest(rows[part], fitted=True), self._parts(rows)
        )
        distances, positions = zip(*found, strict=True)
        return np.concatenate(distances), np.concatenate(positions)

    @one_blas_thread()
    def summarise(
        self, rows: Floats, summary: Callable[[Floats, Ints], Floats], *, fitted: bool
    ) -> Floats:
        """The `summary` of each row's neighbours, found a few rows at a time to bound memory."""
        search = Search(self.standardised_rows, self.neighbors)

        def summarise_part(part: slice) -> Floats:
            return summary(*search.nearest(self.scaling.apply(rows[part]), fitted=fitted))

        return np.concatenate(map_in_threads(summarise_part, self._parts(rows)))

    def contributions(self, rows: Floats) -> Floats:
        """Each cell's squared distance from the median of the row's neighbours."""

        def middle(_: Floats, found: Ints) -> Floats:
            return np.column_stack(
                [np.median(column[found], axis=1) for column in self.standardised_rows.T]
            )

        return np.square(self.scaling.apply(rows) - self.summarise(rows, middle, fitted=True))

    def outside_dense_cells(self, rows: Floats, distance: float) -> Ints | None:
        """Positions that include every row whose farthest neighbour is beyond `distance`.

        Any point in a cell of a grid is that close to enough rows, if the cell's centre is closer
        by half its diagonal. Such a grid is small only in a few columns.
        """
        points, columns = self.standardised_rows, rows.shape[1]
        if columns > 3:
            return None
        side = round(min(_MOST_CELLS, len(rows) / 20) ** (1 / columns))
        low, high = np.quantile(points, [0.005, 0.995], axis=0)
        width = np.maximum(high - low, distance) / side
        centres = low + width * (np.indices([side] * columns).reshape(columns, -1).T + 0.5)
        reach = Search(points, self.neighbors + 1).nearest(centres, fitted=False)[0][:, -1]
        dense = reach + np.linalg.norm(width) / 2 + _ROUNDING_SLACK < distance
        dense = np.pad(dense.reshape([side] * columns), 1)

        def is_dense(part: slice) -> Mask:
            places = (self.scaling.apply(rows[part]) - low) / width + 1
            return np.asarray(dense[tuple(np.fmin(np.fmax(places, 0), side + 1).astype(np.intp).T)])

        return np.flatnonzero(~np.concatenate([*map(is_dense, slices(len(rows), CACHED_VALUES))]))

    def usual_distance(self, distances: Floats) -> float:
        """The median of `distances`; where rows are tied, of those that are not zero.

        With many ties the rest may all be outliers, so they count for one robust standard
        deviation at most.
        """
        apart = distances[distances > np.linalg.norm(self.scaling.rounding())]
        usual = float(np.median(apart)) if len(apart) else 1.0
        return usual if 2 * len(apart) > len(distances) else min(usual, 1.0)

    def _parts(self, rows: Floats) -> list[slice]:
        return slices(len(rows), min(_ROWS_AT_ONCE, _NEIGHBOURS_AT_ONCE // self.neighbors))
