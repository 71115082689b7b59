"""A whole schema, as written, to Pandera's part and our rules."""

from __future__ import annotations

import os
import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from outlier_checks.errors import SpecError, did_you_mean
from outlier_checks.options import Options
from outlier_checks.spec.batch import BatchOptions
from outlier_checks.spec.derived import Definitions, parse_definitions
from outlier_checks.spec.file_settings import FileSettings
from outlier_checks.spec.mistakes import Mistakes, Model, Place
from outlier_checks.spec.pandera_checks import check_names, parse_checks
from outlier_checks.spec.pandera_keys import (
    ColumnKeys,
    IndexKeys,
    MultiIndexKeys,
    TableKeys,
)
from outlier_checks.spec.patterns import covered_by
from outlier_checks.spec.rule import Defaults, OwnKeys, Rule
from outlier_checks.spec.rule_parser import parse_rule
from outlier_checks.spec.scalars import settled
from outlier_checks.spec.yaml_reader import read_yaml
from outlier_checks.storage import read_at_most
from outlier_checks.text import count_lines_before, get_declared_encoding

MAX_BYTES = 1_000_000
_TEXT = re.compile(r"\n|: |^\s*(\{|$)")
"""What tells a schema's text from the name of its file."""
_SECTIONS = [
    "columns",
    "index",
    "multiindex",
    "outliers",
    "defaults",
    "files",
    "batch",
    *OwnKeys.model_fields,
]


@dataclass
class Spec:
    pandera: dict[str, Any] = field(default_factory=dict)
    """What Pandera's own loader takes."""
    column_rules: dict[Hashable, list[Rule]] = field(default_factory=dict)
    table_rules: list[Rule] = field(default_factory=list)
    own: OwnKeys = field(default_factory=OwnKeys.model_construct)
    batch: BatchOptions | None = None
    files: FileSettings | None = None


def load_spec(source: Any) -> Spec:
    """Read a path, a stream, a mapping or YAML text, or raise `SpecError` with every mistake."""
    if isinstance(source, Mapping):
        return _Parser(Mistakes("schema")).parse(source)
    if hasattr(source, "read"):
        return _parse_text(source.read(), "schema")
    if isinstance(source, str) and _TEXT.search(source) and not os.path.exists(source):  # noqa: PTH110
        return _parse_text(source, "schema")
    try:
        content = read_at_most(source, MAX_BYTES)
    except OSError as error:
        raise SpecError(f"{source}: cannot read the schema: {error.strerror or error}") from error
    if content is None:
        raise SpecError(f"{source}: the schema is too large; the limit is {MAX_BYTES:,} bytes")
    return _parse_text(content, str(source))


def _parse_text(content: str | bytes, name: str) -> Spec:
    if isinstance(content, bytes):
        try:
            content = content.decode(get_declared_encoding(content))
        except UnicodeDecodeError as error:
            line = 1 + count_lines_before(error)
            raise SpecError(
                f"{name}:{line}: the schema is not UTF-8 text; save it as UTF-8"
            ) from error
    mistakes = Mistakes(name)
    return _Parser(mistakes).parse(settled(read_yaml(content.removeprefix("\ufeff"), mistakes)))


def parse_options(model: type[Model], written: Mapping[str, Any]) -> Model:
    """Options given in code. Raises `SpecError`."""
    parser = _Parser(Mistakes(""))
    options = parser.section(model, written, ())
    parser.mistakes.raise_if_any()
    assert options is not None
    return options


class _Parser:
    def __init__(self, mistakes: Mistakes) -> None:
        self.mistakes = mistakes
        self.defaults: dict[str, Any] = {}
        self.derived: Definitions = {}
        self.names: set[str] = set()
        self.nullified: list[tuple[Hashable, Place]] = []
        self.named: list[tuple[Hashable, Place]] = []
        """Each column or derived value that is named outside `columns`, and where."""

    def parse(self, written: object) -> Spec:
        if not isinstance(written, Mapping) or not written:
            self.mistakes.add((), "a schema is a mapping with columns:, outliers: or both")
            self.mistakes.raise_if_any()
        assert isinstance(written, Mapping)
        spec = Spec(self.component(TableKeys, written, (), _SECTIONS))
        self.derived = parse_definitions(written.get("derived"), ("derived",), self.mistakes)
        spec.own = (
            self.mistakes.parse(OwnKeys, {**written, "derived": self.derived}, ()) or spec.own
        )
        if "batch" in written:
            spec.batch = self.section(BatchOptions, written["batch"], ("batch",))
        if written.get("files"):
            spec.files = self.section(FileSettings, written["files"], ("files",))
        if defaults := self.section(Defaults, written.get("defaults"), ("defaults",)):
            self.defaults = {key: written["defaults"][key] for key in defaults.model_fields_set}
        if written.get("multiindex") is not None:
            levels = self.section(MultiIndexKeys, written["multiindex"], ("multiindex",))
            spec.pandera["multiindex"] = levels and levels.model_dump(exclude_unset=True)
        spec.pandera["index"] = [
            self.component(IndexKeys, level, place, ["required", "regex"])
            for level, place in self.items(written.get("index"), ("index",))
        ] or None
        spec.pandera["columns"] = {}
        for name, column, place in self.columns(written.get("columns")):
            keys = spec.pandera["columns"][name] = self.component(
                ColumnKeys, column, place, ["outliers"]
            )
            if name in self.derived:
                advice = "name it in a rule of the top-level outliers list"
                self.mistakes.add(place, f'"{name}" is derived, not a column; {advice}')
            keys.pop("name", None)  # Pandera names a column by its key.
            if keys.get("regex"):
                keys["regex"] = self.is_pattern(name, place)
            spec.column_rules[name] = self.rules(column, place, name)
        spec.table_rules = self.rules(written, ())
        for name, place in self.nullified:
            self.check_nullable(name, place, spec.pandera["columns"])
        self.named += [(name, ("key",)) for name in spec.own.key]
        self.named += _named_in(self.derived, ("derived",))
        if spec.pandera.get("strict"):
            self.check_listed(spec.pandera)
        self.mistakes.raise_if_any()
        return spec

    def section(
        self, model: type[Model], written: object, place: Place, others: Iterable[str] = ()
    ) -> Model | None:
        if not isinstance(written := {} if written is None else written, Mapping):
            self.mistakes.add(place, f'"{place[-1]}" should be a mapping of keys to values')
            return None
        known = [*model.model_fields, *others]
        for key in written:
            if key not in known:
                self.mistakes.unknown((*place, key), "key", known)
        return self.mistakes.parse(model, written, place)

    def component(
        self, model: type[Options], written: object, place: Place, others: list[str]
    ) -> dict[str, Any]:
        """Pandera's keys and checks for the table, a column or a level of the index."""
        flat = bool(place)
        keys = self.section(model, written, place, [*others, *(check_names() if flat else [])])
        if not isinstance(written, Mapping):
            return {}
        checks = parse_checks(written, place, self.mistakes, flat=flat)
        return {**(keys.model_dump(exclude_unset=True) if keys else {}), "checks": checks or None}

    def items(self, written: object, place: Place) -> list[tuple[Any, Place]]:
        if isinstance(written, list | tuple):
            return [(item, (*place, number)) for number, item in enumerate(written)]
        if written is not None:
            self.mistakes.add(place, f"{place[-1]} should be a list; start each entry with -")
        return []

    def columns(self, written: object) -> list[tuple[Hashable, Any, Place]]:
        if isinstance(written, Mapping):
            return [(name, column, ("columns", name)) for name, column in written.items()]
        # Pandera writes a list when some name is not text.
        found: dict[Hashable, tuple[Hashable, Any, Place]] = {}
        for column, place in self.items(written, ("columns",)):
            name = _as_name(column.get("name")) if isinstance(column, Mapping) else None
            if name is not None and name not in found:
                found[name] = name, column, place
            else:
                self.mistakes.add(place, "each column needs a name of its own, as in fare: {...}")
        return list(found.values())

    def rules(self, owner: object, place: Place, column: Hashable = None) -> list[Rule]:
        written = owner.get("outliers") if isinstance(owner, Mapping) else None
        rules = []
        for entry, at in self.items(written, (*place, "outliers")):
            rule = parse_rule(
                entry,
                at,
                self.mistakes,
                defaults=self.defaults,
                under_column=bool(place),
                derived=self.derived,
            )
            if rule is None:
                continue
            if rule.name in self.names:
                self.mistakes.add((*at, "name"), f'another rule is named "{rule.name}"; rename one')
            self.names.update([rule.name] if rule.name else [])
            if rule.action == "nullify":
                self.nullified += [(name, (*at, "action")) for name in rule.columns or [column]]
            where = rule.where.names if rule.where else ()
            named = [(n, at) for n in rule.names] + [(n, (*at, "where")) for n in where]
            named += _named_in(rule.derived, (*at, "derived"))
            self.named += [entry for entry in named if entry[0] not in rule.derived]
            rules.append(rule)
        return rules

    def is_pattern(self, name: Any, place: Place) -> bool:
        try:
            for pattern in name if isinstance(name, tuple) else [name]:
                re.compile(pattern)
        except (re.error, TypeError, OverflowError, RecursionError) as error:
            self.mistakes.add(place, f'"{name}" is not a regular expression: {error}')
            return False
        return True

    def check_nullable(self, name: Hashable, place: Place, columns: dict[Any, Any]) -> None:
        for listed, keys in columns.items():
            covers = listed == name or covered_by(listed, keys.get("regex"), [name])
            if covers and not keys.get("nullable"):
                advice = f'add nullable: true to the column "{listed}"'
                self.mistakes.add(place, f'nullify would empty cells of "{name}"; {advice}')
            elif covers and keys.get("dtype") == "bool":
                self.mistakes.add(place, f'"{name}" is bool, which has no null; use dtype: boolean')

    def check_listed(self, pandera: dict[str, Any]) -> None:
        """A strict schema lists every column, so any other name is a mistake."""
        columns, levels = pandera["columns"], pandera["index"] or []
        known = [*self.derived, *columns, *filter(None, (level.get("name") for level in levels))]
        patterns = [name for name, keys in columns.items() if keys.get("regex")]
        for name, place in self.named:
            if name not in known and not any(covered_by(p, True, [name]) for p in patterns):
                hint = did_you_mean(name, known)
                self.mistakes.add(place, f'"{name}" is not in the schema, which is strict{hint}')


def _named_in(derived: Definitions, place: Place) -> list[tuple[Hashable, Place]]:
    return [(read, (*place, name)) for name, value in derived.items() for read in value.names]


def _as_name(written: Any) -> Hashable:
    """Pandera writes a tuple as a list. None for what cannot name a column."""
    if isinstance(written, list):
        return tuple(map(_as_name, written))
    return written if isinstance(written, Hashable) else None
