"""The method reference, for the command and the docs, and the JSON Schema for editors.

All of it derives from the detectors and the option models. To write the generated files again:
python -m outlier_checks.spec.reference
"""

from __future__ import annotations

import inspect
import json
import textwrap
from pathlib import Path
from typing import Any

from outlier_checks.detectors import BUILT_IN, DETECTORS
from outlier_checks.errors import SpecError, did_you_mean

_COLUMNS = {
    "one": "one column",
    "joint": "one or more columns, jointly",
    "several": "several columns",
}


def _paragraphs(kind: Any) -> list[str]:
    """The prose of its docstring, without the example."""
    parts = (inspect.getdoc(kind) or "").split("\n\n")
    return [" ".join(part.split()) for part in parts if not part.startswith(">>>")]


def _traits(kind: Any) -> str:
    traits = [f"Judges {_COLUMNS[kind.arity]}."]
    traits += ["Has fences, so it can clip."] if kind.has_fences else []
    traits += ["Its baseline holds values of the data."] if kind.stores_values else []
    return " ".join(traits)


def _options(kind: Any) -> list[tuple[str, str, str]]:
    return [
        (
            name,
            "none" if field.default in (None, ()) else str(field.default),
            field.description or "",
        )
        for name, field in kind.model_fields.items()
    ]


def list_methods() -> str:
    lines = [f"{name:<17} {_paragraphs(kind)[0]}" for name, kind in DETECTORS.items()]
    return "\n".join([*lines, "", "For a method's options and limits: outlier-checks methods NAME"])


def describe_method(name: str) -> str:
    if (kind := DETECTORS.get(name)) is None:
        raise SpecError(f'unknown method "{name}"{did_you_mean(name, DETECTORS)}')
    first, *rest = _paragraphs(kind)
    prose = [textwrap.fill(part, 88) for part in [f"{name}: {first}", *rest, _traits(kind)]]
    options = [
        textwrap.fill(
            f"{option} ({default}): {meaning}", 88, initial_indent="  ", subsequent_indent="      "
        )
        for option, default, meaning in _options(kind)
    ]
    return "\n\n".join([*prose, "\n".join(["Options, with their defaults:", *options])])


def methods_page() -> str:
    parts = [
        "# Methods",
        "Generated from the detectors by `python -m outlier_checks.spec.reference`. The\n"
        "options that every rule takes are in the [schema reference](schema.md).",
    ]
    for name, kind in BUILT_IN.items():
        rows = [
            f"| `{option}` | {default} | {meaning} |" for option, default, meaning in _options(kind)
        ]
        prose = [textwrap.fill(part, 100) for part in [*_paragraphs(kind), _traits(kind)]]
        parts += [
            f"## {name}",
            *prose,
            "\n".join(["| option | default | meaning |", "|---|---|---|", *rows]),
        ]
    return "\n\n".join(parts) + "\n"


def generated_files() -> dict[str, str]:
    """The text of each generated file, by its path in the repository."""
    from outlier_checks.spec.json_schema import json_schema

    return {
        "docs/methods.md": methods_page(),
        "schemas/outlier-checks.schema.json": json.dumps(json_schema(), indent=1) + "\n",
    }


if __name__ == "__main__":
    for path, text in generated_files().items():
        Path(path).write_text(text, encoding="utf-8")
