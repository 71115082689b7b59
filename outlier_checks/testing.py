"""The contract that every method keeps, as checks to run on a method of your own."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from outlier_checks.detectors import CannotFitError, Detector, Floats, Ints
from outlier_checks.detectors.core.fitted import Grouped, RowsToJudge
from outlier_checks.errors import did_you_mean

Check = Callable[[Detector[Any]], None]
CHECKS: dict[str, Check] = {}
"""Each check by name. It takes a detector, and raises `AssertionError` if that fails it."""

_PLANTED = [7, 300]
_SIZES = (100, 1000, 6000)


def check_detector(detector: Detector[Any], *, skip: Collection[str] = ()) -> None:
    """Run every check in `CHECKS`, and raise one `AssertionError` that lists the failures.

    Args:
        detector: An instance of the method, with the options to test.
        skip: Names of checks that the method is not meant to pass.

    >>> from outlier_checks.detectors import Mad, Zscore
    >>> check_detector(Mad())
    >>> check_detector(Zscore(), skip=["flags_a_repeated_far_value", "flags_wild_values_in_a_tie"])
    """
    for name in skip:
        if name not in CHECKS:
            raise ValueError(f'there is no check "{name}"{did_you_mean(name, CHECKS)}')
    failures = []
    for name, check in CHECKS.items():
        if name in skip:
            continue
        try:
            check(detector)
        except (AssertionError, CannotFitError) as failure:
            failures.append(f"{name}: {failure}")
    if failures:
        heading = f"{type(detector).__name__} fails these checks:"
        raise AssertionError("\n  ".join([heading, *failures]))


def _check(check: Check) -> Check:
    CHECKS[check.__name__] = check
    return check


@_check
def describes_itself(detector: Detector[Any]) -> None:
    """Its docstring and its options' descriptions are its reference."""
    kind = type(detector)
    _expect(len((kind.__doc__ or "").partition("\n")[0]) > 20, "its docstring needs a summary line")
    for name, field in kind.model_fields.items():
        _expect(field.description, f"its option {name} needs a description")


@_check
def finds_and_explains_gross_outliers(detector: Detector[Any]) -> None:
    rows = _planted(detector)
    state = detector.fit(rows)
    scores = detector.score(rows, state, fitted=True)
    flagged = detector.flag(rows)
    _expect(flagged[_PLANTED].all(), "it passes values of 400 and 700 among values near 10")
    _expect(flagged.mean() < 0.04, f"it flags {flagged.mean():.0%} of a table with two outliers")
    _expect(detector.explain(float(scores[_PLANTED[0]]), state), "it explains nothing")
    blame = detector.contributions(rows[_PLANTED], state)
    _expect(blame.shape == rows[_PLANTED].shape, "its contributions need a number for each cell")
    _expect((blame >= 0).all(), "its contributions must be zero or more")


@_check
def passes_missing_values_and_flags_infinity(detector: Detector[Any]) -> None:
    rows = _planted(detector)
    rows[1], rows[2, 0], rows[3, 0] = np.nan, np.inf, -np.inf
    flagged = detector.flag(rows)[1:4].tolist()
    _expect(flagged == [False, True, True], "NaN, inf or -inf is misjudged")


@_check
def passes_a_constant(detector: Detector[Any]) -> None:
    with suppress(CannotFitError):
        rows = np.full((50, _columns(detector)), 0.1)
        _expect(not detector.flag(rows).any(), "it flags some of 50 values of 0.1")


@_check
def fits_a_tiny_table_or_says_why_not(detector: Detector[Any]) -> None:
    for size in (1, 2, 3, 5, 12):
        with suppress(CannotFitError):
            rows = _clean(detector, size)
            scores = detector.score(rows, detector.fit(rows), fitted=True)
            _expect(not np.isnan(scores).any(), f"on {size} rows it should raise CannotFitError")


@_check
def flags_no_fixed_share(detector: Detector[Any]) -> None:
    share = detector.flag(_clean(detector, 5000)).mean()
    _expect(share <= 0.015, f"it flags {share:.1%} of clean rows")


@_check
def ignores_row_order(detector: Detector[Any]) -> None:
    """Not asked of a method for series."""
    if detector.sequence is None:
        rows = _planted(detector)
        order = np.random.default_rng(0).permutation(len(rows))
        same = detector.flag(rows[order]) == detector.flag(rows)[order]
        _expect(same.all(), "shuffling the rows changes its verdicts")


@_check
def ignores_units(detector: Detector[Any]) -> None:
    rows = _planted(detector)
    for unit in (1e9, 1e-9):
        scaled = np.column_stack([rows[:, 0] * unit, rows[:, 1:]])
        same = detector.flag(scaled) == detector.flag(rows)
        _expect(same.all(), f"multiplying a column by {unit:g} changes its verdicts")


@_check
def judges_new_rows_one_by_one(detector: Detector[Any]) -> None:
    """Baselines and partitions rely on this. Not asked of a method without a baseline."""
    if detector.has_baseline:
        state, new = detector.fit(_clean(detector, 600)), _planted(detector)[:20]
        alone = [detector.score(row[None], state)[0] for row in new]
        _expect(np.allclose(alone, detector.score(new, state)), "a score depends on the other rows")
        far = np.repeat(new[_PLANTED[:1]], 100, axis=0)
        _expect(detector.flag(far, state).all(), "a batch of 100 equal outliers passes")


@_check
def keeps_its_scores_through_json(detector: Detector[Any]) -> None:
    if detector.has_baseline:
        values = _planted(detector)
        fitted: Any = detector.fit_groups(Grouped(values, np.array([len(values)])))
        loaded = detector.load(json.loads(json.dumps(fitted.to_json(), allow_nan=False)))
        rows = RowsToJudge(values, None, slice(None), fitted=False)
        same = np.array_equal(loaded.scores(rows), fitted.scores(rows))
        _expect(same, "a saved and loaded fit gives other scores")


@_check
def counts_every_outlier_among_its_suspects(detector: Detector[Any]) -> None:
    if type(detector).suspects_among is not Detector.suspects_among:
        rows = np.random.default_rng(0).standard_t(3, (25_000, _columns(detector)))
        state = detector.fit(rows)
        flagged = detector.score(rows, state, fitted=True) > detector.limit(state)
        if (suspects := detector.suspects_among(rows, state)) is not None:
            _expect(flagged[suspects].sum() == flagged.sum(), "suspects_among leaves outliers out")


@_check
def flags_a_repeated_far_value(detector: Detector[Any]) -> None:
    """A sentinel is flagged in up to a quarter of the rows, and by the baseline fitted on them."""
    for rows, wrong in _sweep(detector, shares=(0.01, 0.03, 0.1, 0.24)):
        rows[wrong, 0] = 9999
        where = f"9999 in {len(wrong)} of {len(rows)} values near 10"
        _expect(detector.flag(rows)[wrong].all(), f"it passes {where}")
        if detector.has_baseline:
            flagged = detector.flag(rows[wrong], detector.fit(rows))
            _expect(flagged.all(), f"a baseline fitted on {where} passes it")


@_check
def flags_wild_values_in_a_tie(detector: Detector[Any]) -> None:
    """Among equal prices, those of quite another size are flagged in up to a tenth of the rows."""
    for rows, wrong in _sweep(detector, shares=(0.01, 0.02, 0.05, 0.1)):
        rows[:, 0] = 9.99
        for prices in (999, np.linspace(900, 2000, len(wrong))):
            rows[wrong, 0] = prices
            flagged = detector.flag(rows)
            where = f"{len(wrong)} prices of 900 or more among {len(rows)} of 9.99"
            _expect(flagged[wrong].all(), f"it passes {where}")
            _expect(np.delete(flagged, wrong).mean() < 0.06, f"it flags more than the {where}")


def _expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


def _columns(detector: Detector[Any]) -> int:
    return 2 if detector.arity == "several" else 1


def _clean(detector: Detector[Any], size: int) -> Floats:
    random, shape = np.random.default_rng(size), (size, _columns(detector))
    if detector.reads_labels:
        return random.integers(9, 12, shape).astype(np.float64)
    return random.normal(10, 1, shape)


def _planted(detector: Detector[Any]) -> Floats:
    rows = _clean(detector, 600)
    rows[_PLANTED, 0] = 400, 700
    return rows


def _sweep(detector: Detector[Any], shares: tuple[float, ...]) -> Iterator[tuple[Floats, Ints]]:
    """Clean tables of each size, and the positions of each share of their rows, evenly spread."""
    for size in _SIZES:
        for share in shares:
            yield _clean(detector, size), ((np.arange(size * share) + 0.5) / share).astype(np.int64)
