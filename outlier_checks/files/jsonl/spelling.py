"""Values as JSON."""

from __future__ import annotations

import json
import math
from datetime import date, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from outlier_checks.files.arrays import Array, holds_any, try_cast, whole
from outlier_checks.files.cells.native import Digits
from outlier_checks.files.cells.spelling import spell_value

_CONTROLS = "".join(map(chr, range(32)))


def to_json(value: object) -> str:
    """Strict JSON, which has no NaN or infinity."""
    if isinstance(value, float) and not math.isfinite(value):
        return "null" if math.isnan(value) else f'"{value}"'
    if isinstance(value, Decimal | Digits):
        return str(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(to_json, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{to_json(key)}: {to_json(value[key])}" for key in value) + "}"
    if isinstance(value, date | time):
        value = value.isoformat()
    return json.dumps(value, ensure_ascii=False, default=spell_value)


def as_typed(value: object) -> object:
    """A nested value as JSON text, and any other as it is."""
    return to_json(value) if isinstance(value, list | dict) else value


def column_to_json(values: Array) -> Array:
    """Arrow spells the common types, and `to_json` whatever is left."""
    values = whole(values)
    values = values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
    texts = _by_arrow(values)
    left = pc.and_(texts.is_null(), values.is_valid())
    if pc.any(left).as_py():
        rest = [to_json(value) for value in values.filter(left).to_pylist()]
        texts = pc.replace_with_mask(texts, left, pa.array(rest, pa.string()))
    return texts.fill_null("null")


def _by_arrow(values: Array) -> Array:
    kind, nothing = values.type, pa.scalar(None, pa.string())
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return values.cast(pa.string())
    if kind in (pa.float32(), pa.float64()):
        texts = pc.if_else(pc.is_finite(values), values.cast(pa.string()), nothing)
        # Without its ".0" a whole float would read back as an integer.
        is_bare = pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-"))
        return pc.binary_join_element_wise(texts, pc.if_else(is_bare, ".0", ""), "")
    if kind == pa.date32():
        return _quoted(values.cast(pa.string()))
    is_plain_time = pa.types.is_timestamp(kind) and kind.tz in (None, "UTC")
    if is_plain_time and (moments := try_cast(values, pa.timestamp("us"))):
        texts = pc.replace_substring(moments.cast(pa.string()), " ", "T")
        texts = pc.replace_substring(texts, ".000000", "")
        return pc.binary_join_element_wise('"', texts, '+00:00"' if kind.tz else '"', "")
    if kind in (pa.string(), pa.large_string()):
        texts = values.cast(pa.string())
        if holds_any(texts, _CONTROLS):
            texts = pc.if_else(pc.match_substring_regex(texts, r"[\x00-\x1f]"), nothing, texts)
        for mark in ("\\", '"'):
            if holds_any(texts, mark):
                texts = pc.replace_substring(texts, mark, "\\" + mark)
        return _quoted(texts)
    return pa.nulls(len(values), pa.string())


def _quoted(texts: Array) -> Array:
    return pc.binary_join_element_wise('"', texts, '"', "")
