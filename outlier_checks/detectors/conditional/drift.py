"""Whether a relation has moved since the baseline.

Wrong cells scatter a column's errors to both sides. A relation that has moved puts most of them
in one tail of the baseline's errors, and empties the other.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from outlier_checks.detectors.conditional.model import TableModel
from outlier_checks.detectors.core.arrays import Floats

_TAIL_SHARE = 0.1
_FEWEST_ROWS = 20
_LEAST_SURPRISED = 0.05
_MOST_NAMED = 3


def count_errors(model: TableModel, rows: Floats, limit: float) -> Floats:
    """For each column: its cells, those in the baseline's low and high tails, and the outliers."""
    cells, counts = model.weigh(rows), np.zeros((model.width, 4))
    for judged in model.judged:
        if judged.curve is not None:
            at = model.layout.numbers[judged.number].position
            low, high = map(judged.curve.quantile, (_TAIL_SHARE, 1 - _TAIL_SHARE))
            errors = cells.errors[at]
            kinds = [~np.isnan(errors), errors < low, errors > high, cells.log_odds[at] > limit]
            counts[at] = np.count_nonzero(kinds, axis=1)
    return counts


def describe_drift(counts: Floats, names: Sequence[str]) -> str | None:
    """None unless a shift is both certain and large enough to make many findings."""
    total, low, high, surprised = counts.T
    shares = np.maximum(low, high) / np.maximum(total, 1)
    one_sided = (shares > 0.5) & (np.minimum(low, high) < _TAIL_SHARE * total)
    moved = one_sided & (total >= _FEWEST_ROWS) & (surprised > _LEAST_SURPRISED * total)
    parts = [
        f"{names[at]} is well {'above' if high[at] > low[at] else 'below'} its expected value "
        f"in {shares[at]:.0%} of the rows"
        for at in np.argsort(-surprised, kind="stable")
        if moved[at]
    ]
    if not parts:
        return None
    return f"no longer fits its baseline: {'; '.join(parts[:_MOST_NAMED])}"
