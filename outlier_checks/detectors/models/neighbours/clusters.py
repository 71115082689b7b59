"""Find the small clusters of a table, of which a sample of its rows has too few.

Without them among the reference rows, a cluster would pass in a small table and be flagged in a
large one. A larger sample, the probe, shows where clusters may be, and all the rows confirm them.
Points are standardised rows, so distances are in robust standard deviations.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from outlier_checks.detectors.core.arrays import Floats, Mask
from outlier_checks.detectors.models.neighbours.search import Search
from outlier_checks.detectors.numerics.sampling import seeded_sample, take_rows
from outlier_checks.detectors.numerics.scaling import Scaling

FEWEST_ROWS = 50
_PROBE_SHARE = 1 / 8
"""Such a probe has two or more rows of a cluster of 60, all but 3 times in 1,000."""
_NEAREST, _FARTHEST = 0.3, 30.0
_WIDEST = 2.0
_MOAT = 2.0
"""Out to this many times its radius, a cluster gains at most a quarter more rows."""
_MOST_SEEDS = 100
_SEED_NEIGHBOURS = 24
_LEAST_ISOLATION = 1.5


@dataclass(frozen=True)
class Ball:
    centre: Floats
    radius: float

    def distances(self, points: Floats) -> Floats:
        offsets = points - self.centre
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", offsets, offsets)))

    def holds(self, points: Floats) -> Mask:
        return self.distances(points) <= self.radius


def small_clusters(rows: Floats, scaling: Scaling, dense: Floats) -> Iterator[tuple[Ball, Floats]]:
    """Each compact cluster that lies apart from the `dense` points, and its rows."""
    probe = scaling.apply(seeded_sample(rows, int(_PROBE_SHARE * len(rows)), 1, scaling))
    gaps = Search(dense, 1).nearest(probe, fitted=False)[0][:, 0]
    remote = (gaps > max(_NEAREST, 1.4 * np.median(gaps))) & (gaps < _FARTHEST)
    points, gaps = probe[remote], gaps[remote]
    isolation = _isolation(points, gaps)
    for _ in range(_MOST_SEEDS):
        if isolation.max(initial=0) < _LEAST_ISOLATION:
            return
        seed = isolation.argmax()
        isolation[seed] = 0
        around = Ball(points[seed], gaps[seed])
        nearby = _rows_in(around, rows, scaling)
        standard = scaling.apply(nearby)
        if ball := _cluster_in(around, standard):
            isolation[ball.holds(points)] = 0
            inside = ball.holds(standard)
            if standard[inside].std(axis=0).max() <= _WIDEST:
                yield ball, nearby[inside]


def _isolation(points: Floats, gaps: Floats, fewest: int = 1) -> Floats:
    """How unlikely it is, on a log scale, that chance left such a void around a point's group.

    A group is the point and at least `fewest` of its neighbours, all well within its gap.
    """
    if (count := min(_SEED_NEIGHBOURS, len(points) - 1)) < 1:
        return np.zeros(len(points))
    reach, saturated = gaps[:, None], count < len(points) - 1
    distances = Search(points, count).nearest(points, fitted=True)[0].clip(1e-6, reach)
    beyond = np.hstack([distances[:, 1:], distances[:, -1:] if saturated else reach])
    voids = np.arange(1, count + 1) * np.log(beyond / distances)
    voids *= (beyond > reach / 3) & (beyond > 1.5 * distances)
    voids[:, : fewest - 1] = 0
    found: Floats = voids.max(axis=1)
    if saturated:
        # A group of more points than were sought shows among a part of them.
        found[::4] = np.maximum(found[::4], _isolation(points[::4], gaps[::4], fewest=5))
    return found


def _rows_in(ball: Ball, rows: Floats, scaling: Scaling) -> Floats:
    # One column rules out most rows quickly.
    column = np.abs(ball.centre).argmax()
    middle = scaling.centre[column] + scaling.scale[column] * ball.centre[column]
    values, reach = rows[:, column], scaling.scale[column] * ball.radius
    near = take_rows(rows, np.flatnonzero((values >= middle - reach) & (values <= middle + reach)))
    return near[ball.holds(scaling.apply(near))]


def _cluster_in(around: Ball, points: Floats) -> Ball | None:
    """The best separated group of enough of the `points`, which are all those in the ball."""
    if len(points) < FEWEST_ROWS:
        return None
    nearest = np.argpartition(around.distances(points), FEWEST_ROWS - 1)[:FEWEST_ROWS]
    centre = points[nearest].mean(axis=0)
    radii = np.sort(Ball(centre, 0).distances(points))
    growth = radii.searchsorted(_MOAT * radii, "right") / np.arange(1, len(radii) + 1)
    # Past the edge of `around`, the moat would seem empty.
    room = around.radius - around.distances(centre[None])[0]
    growth[: FEWEST_ROWS - 1] = growth[_MOAT * radii > room] = np.inf
    best = growth.argmin()
    return Ball(centre, _MOAT * radii[best] + 1e-4) if growth[best] <= 1.25 else None
