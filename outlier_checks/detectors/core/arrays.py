"""Array types. In a fitted state they also say how the array is stored in a baseline."""

from __future__ import annotations

from functools import partial, reduce
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator


def _from_lists(dtype: type[np.generic], stored: Any) -> NDArray[Any]:
    try:
        return np.array(stored, dtype=dtype)
    except (TypeError, OverflowError) as error:
        raise ValueError("expected an array of numbers") from error


_AS_LISTS = PlainSerializer(lambda array: array.tolist())

Floats = Annotated[NDArray[np.float64], PlainValidator(partial(_from_lists, np.float64)), _AS_LISTS]
Ints = Annotated[NDArray[np.int64], PlainValidator(partial(_from_lists, np.int64)), _AS_LISTS]
Mask = NDArray[np.bool_]


def in_any_column(cells: Mask) -> Mask:
    """Many times faster than `any(axis=1)` on few columns."""
    return np.asarray(reduce(np.logical_or, cells.T))
