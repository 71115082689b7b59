"""The checks that a project lists in its pyproject.toml."""

from __future__ import annotations

import glob
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from outlier_checks import storage
from outlier_checks.errors import FileError, SpecError, did_you_mean

_TOOL = "outlier-checks"
_SECTION = f"[[tool.{_TOOL}.checks]]"
_FILES = ("schema", "baseline", "accepted", "history")


def listed_checks() -> list[dict[str, Any]]:
    """For each: its `data` files, its `schema`, and any `baseline`, `accepted` and `history`."""
    places = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
    if (found := next(filter(Path.is_file, places), None)) is None:
        raise SpecError(f"give SCHEMA and DATA, or list them under {_SECTION} in pyproject.toml")
    project = Path(os.path.relpath(found))
    try:
        settings: Any = tomllib.loads(project.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SpecError(f"{project}: cannot read: {error}") from error
    checks = _get_section(settings, project).get("checks")
    if not checks or not isinstance(checks, list):
        raise SpecError(f"give SCHEMA and DATA, or list them under {_SECTION} in {project}")
    return [
        _check(written, project.parent, f"{project}: check {number}")
        for number, written in enumerate(checks, 1)
    ]


def _get_section(settings: dict[str, Any], project: Path) -> dict[str, Any]:
    """Return [tool.outlier-checks]. A misspelled table is an error: its checks would not run."""
    tools = settings.get("tool")
    if not isinstance(tools, dict):
        return {}
    for name in tools:
        if name != _TOOL and re.fullmatch(r"outliers?[-_ ]?checks?", name, re.IGNORECASE):
            raise SpecError(f'{project}: unknown table [tool.{name}]; did you mean "{_TOOL}"?')
    section = tools.get(_TOOL)
    if not isinstance(section, dict):
        return {}
    for key in section:
        if key != "checks":
            hint = did_you_mean(key, ["checks"])
            raise SpecError(f'{project}: unknown key "{key}" in [tool.{_TOOL}]{hint}')
    return section


def _check(written: Any, folder: Path, place: str) -> dict[str, Any]:
    def located(name: str, escaped: bool = False) -> str:
        base = glob.escape(str(folder)) if escaped else folder
        return name if storage.is_remote(name) else os.path.normpath(Path(base, name))

    if not isinstance(written, dict) or not {"data", "schema"} <= written.keys():
        raise SpecError(f"{place}: needs data and schema")
    for key, value in written.items():
        if key == "tolerance":
            raise SpecError(f"{place}: tolerance is a key of the schema; set it in that file")
        if key not in ("data", *_FILES):
            raise SpecError(f'{place}: unknown key "{key}"{did_you_mean(key, ("data", *_FILES))}')
        names = value if key == "data" and isinstance(value, list) else [value]
        if not names or not all(isinstance(name, str) and name for name in names):
            raise SpecError(f"{place}: {key} should be a file's name in quotes")
    data: list[str] = []
    for pattern in [written["data"]] if isinstance(written["data"], str) else written["data"]:
        if storage.exists(whole := located(pattern)):
            data.append(whole)
        elif matches := storage.list_files(located(pattern, escaped=True)):
            data += sorted(file for file, _ in matches)
        else:
            raise FileError(f'{place}: no file matches "{pattern}"')
    files = {key: located(written[key]) if key in written else None for key in _FILES}
    return {"data": list(dict.fromkeys(data)), **files}
