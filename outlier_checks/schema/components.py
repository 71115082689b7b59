"""The parts of a Pandera schema, and copies of them."""

from __future__ import annotations

from typing import Any


def altered[Component](
    component: Component, kind: type[Any] | None = None, **changes: Any
) -> Component:
    """A shallow copy, with some attributes changed and perhaps as another class."""
    twin: Component = object.__new__(kind or type(component))
    vars(twin).update(vars(component), **changes)
    return twin


def levels_of(schema: Any) -> list[Any]:
    """The schema of each level of its index."""
    return [] if schema.index is None else getattr(schema.index, "indexes", [schema.index])


def with_levels(index: Any, levels: list[Any]) -> Any:
    """An `Index`, a `MultiIndex` or None, with these in place of its own levels."""
    if not hasattr(index, "indexes"):
        return levels[0] if levels else None
    # A MultiIndex holds each level's checks a second time, as a column.
    by_name = {at if level.name is None else level.name: level for at, level in enumerate(levels)}
    columns = {n: altered(c, checks=by_name.get(n, c).checks) for n, c in index.columns.items()}
    return altered(index, indexes=levels, columns=columns)


def unique_keys(schema: Any) -> list[list[Any]]:
    """Each set of columns that the schema's own `unique` names."""
    joint = schema.unique or []
    return [key for key in (joint if any(isinstance(k, list) for k in joint) else [joint]) if key]
