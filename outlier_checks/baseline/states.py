"""A fit as JSON values, and back, without changing a bit of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, cast

import numpy as np
from pydantic import TypeAdapter

from outlier_checks.detectors.core.arrays import Mask
from outlier_checks.detectors.core.fitted import Storable
from outlier_checks.detectors.core.fitted_models import as_json
from outlier_checks.errors import BaselineError
from outlier_checks.judging.encoding import Encoding
from outlier_checks.judging.fit import Fit
from outlier_checks.judging.groups import Key
from outlier_checks.spec.normalization import normalize_text, normalize_value
from outlier_checks.spec.rule import Rule

MAX_GROUPS = 1_000_000
MAX_LABELS = 100_000
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def check_size(fit: Fit, rule: Rule) -> None:
    labels = max(len(encoding.labels or ()) for encoding in fit.encodings)
    for count, limit, what in [
        (len(fit.keys or ()), MAX_GROUPS, "groups"),
        (labels, MAX_LABELS, "categories"),
    ]:
        if count > limit:
            raise BaselineError(
                f'the rule "{rule.title}" has {count:,} {what}, and a baseline holds at most '
                f"{limit:,}; is the column an id?"
            )


def dump_fit(fit: Fit) -> dict[str, Any]:
    entries = cast(Storable, fit.fitted).to_json()
    if fit.medians is not None:
        medians = as_json(fit.medians.tolist())
        entries = [{**e, "median": median} for e, median in zip(entries, medians, strict=True)]
    for entry in () if fit.usual_zeros is None else np.flatnonzero(fit.usual_zeros.any(axis=1)):
        entries[entry] = {**entries[entry], "usual_zeros": fit.usual_zeros[entry].tolist()}  # type: ignore[index]
    encodings = _adapter(list[Encoding]).dump_python(fit.encodings, exclude_defaults=True)
    stored = {"encodings": encodings, "all_rows": entries[-1]}
    if fit.missing is not None:
        stored["missing"] = fit.missing.tolist()
    if fit.keys is not None:
        keys = sorted(fit.keys, key=lambda key: [(part is None, part or "") for part in key])
        stored["groups"] = [{"key": list(key), **entries[fit.keys[key]]} for key in keys]
    return stored


def load_fit(stored: dict[str, Any], rule: Rule) -> Fit:
    groups = stored["groups"] if rule.group_by else []
    entries = [*groups, stored["all_rows"]]
    encodings = _adapter(list[Encoding]).validate_python(stored["encodings"])
    if len(encodings) != len(rule.columns) + len(rule.detector.context):
        raise ValueError("it needs an encoding for each column")
    if rule.method == "rare":
        entries = _merge_category_counts(entries, encodings[0].labels or [])
    encodings = list(map(_normalize_labels, encodings))
    medians = zeros = missing = None
    if "missing" in stored:
        missing = np.array(stored["missing"], np.float64).reshape(len(rule.columns))
    if "median" in entries[-1]:
        medians = np.array([entry["median"] for entry in entries], np.float64)
    if rule.transform == "log":
        nowhere = [False] * len(rule.columns)
        zeros = np.array([entry.get("usual_zeros", nowhere) for entry in entries], bool)
        zeros = zeros.reshape(len(entries), len(nowhere))
    fitted = rule.detector.load(entries)
    keys = _normalize_keys(groups, fitted.has_fit()) if rule.group_by else None
    return Fit(encodings, fitted, keys, medians, zeros, missing=missing)


# Earlier releases stored the labels and group keys of typed tables without normalizing them.


def _find_canonical_codes(labels: list[str]) -> list[int]:
    """For each label, the code that stands for all labels with its normalized text."""
    texts = list(map(normalize_text, labels))
    codes: dict[str, int] = {}
    for code, text in enumerate(texts):
        if text not in codes or text == labels[code]:
            codes[text] = code
    return [codes[text] for text in texts]


def _normalize_labels(encoding: Encoding) -> Encoding:
    """Codes do not change. A label that is not canonical stays, and matches no value."""
    if encoding.labels is None:
        return encoding
    labels = list(encoding.labels)
    for code in set(_find_canonical_codes(labels)):
        labels[code] = normalize_text(labels[code])
    return replace(encoding, labels=labels)


def _merge_category_counts(entries: list[Any], labels: list[str]) -> list[Any]:
    """Add the counts of a `rare` fit to those of their canonical codes."""
    canonical_codes = dict(enumerate(_find_canonical_codes(labels)))
    if len(set(canonical_codes.values())) == len(labels):
        return entries
    merged_entries = []
    for entry in entries:
        if state := entry.get("state"):
            totals = Counter[float]()
            for code, count in zip(state["codes"], state["counts"], strict=True):
                totals[canonical_codes.get(code, code)] += count
            codes = sorted(totals)
            counts = [totals[code] for code in codes]
            entry = {**entry, "state": {**state, "codes": codes, "counts": counts}}
        merged_entries.append(entry)
    return merged_entries


def _normalize_keys(groups: list[Any], has_fit: Mask) -> dict[Key, int]:
    """Of groups with one normalized key, prefer one that has a fit, then the one with that key."""
    keys: dict[Key, int] = {}
    for entry, group in enumerate(groups):
        key = tuple(map(normalize_value, group["key"]))
        is_normalized = key == tuple(group["key"])
        if key not in keys or (has_fit[entry] and (is_normalized or not has_fit[keys[key]])):
            keys[key] = entry
    return keys
