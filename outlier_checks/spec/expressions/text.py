"""Compare text, which is held in Arrow arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlier_checks.spec.expressions.operands import plain_text
from outlier_checks.spec.expressions.signatures import COMPARISONS, ORDERINGS

_SHORT_WORD = 8


def compare_text(name: str, first: Any, *rest: Any) -> Any:
    """Each operand is an Arrow array or scalar. The answer in a missing row means nothing."""
    if name in ORDERINGS and any(getattr(text.type, "ordered", False) for text in (first, *rest)):
        raise ValueError("ordered categories have no order here; list the ones you mean with in")
    if isinstance(first, pa.DictionaryArray) and isinstance(rest[0], pa.Scalar):
        codes = np.asarray(first.indices.fill_null(0))
        chosen = np.flatnonzero(compare_text(name, first.dictionary, *rest))
        return np.isin(codes, chosen.astype(codes.dtype), kind="sort")
    if name in ("==", "!=") and isinstance(rest[0], pa.Scalar) and not isinstance(first, pa.Scalar):
        chunks = first.chunks if isinstance(first, pa.ChunkedArray) else [first]
        equal = np.concatenate([_equals(chunk, rest[0]) for chunk in chunks])
        return equal if name == "==" else ~equal
    if name == "in":
        found = pc.is_in(first, pa.array([text.as_py() for text in rest], pa.large_string()))
    else:
        found = pc.call_function(COMPARISONS[name], [plain_text(first), plain_text(rest[0])])
    if isinstance(found, pa.Scalar):
        return np.array(bool(found.as_py()))
    return np.asarray(found.fill_null(False))


def _equals(text: Any, word: Any) -> Any:
    """A short word is found three times sooner a byte at a time than by Arrow."""
    letters, (_, offsets, content) = word.as_py().encode(), text.buffers()
    if not len(text) or not content or len(letters) > min(_SHORT_WORD, content.size):
        return np.asarray(pc.equal(text, word).fill_null(False))
    starts = np.frombuffer(offsets, np.int64, len(text) + 1, 8 * text.offset)
    equal = np.diff(starts) == len(letters)
    for place, letter in enumerate(letters):
        equal &= np.frombuffer(content, np.uint8)[place:].take(starts[:-1], mode="clip") == letter
    return equal
