"""All that a run needs of a schema, with nothing of Pandera's in sight."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import pandas as pd

from outlier_checks.baseline.baseline import Baseline
from outlier_checks.detectors.core.arrays import Ints
from outlier_checks.engine.checked import Structure
from outlier_checks.errors import SpecError
from outlier_checks.spec.batch import BatchOptions
from outlier_checks.spec.derived import Definitions
from outlier_checks.spec.patterns import covered_by
from outlier_checks.spec.rule import Rule
from outlier_checks.spec.rule_parser import rule_mistakes


class Review(Protocol):
    """Findings that someone has looked at and accepted."""

    def match(self, rule: str, found: pd.DataFrame) -> Ints:
        """For each finding, by `row`, `key` and `value`: its entry, or a negative code."""

    @property
    def needs_pinning(self) -> bool:
        """Whether findings in different partitions may compete for one entry."""

    def pin(self, candidates: pd.DataFrame) -> Review:
        """Return a review that accepts the `candidates` that the whole table would."""

    def unmatched(self, matched: Collection[int]) -> list[str]:
        """Return notes, given all that `match` returned for a table."""


class ListedColumn(NamedTuple):
    """An entry under a schema's `columns`, with the rules under it."""

    name: Hashable
    regex: bool
    required: bool
    nullable: bool
    rules: list[Rule]


@dataclass(frozen=True)
class Plan:
    structure: Structure
    columns: list[ListedColumn]
    table_rules: list[Rule]
    name: str | None = None
    tolerance: int | float | None = None
    key: tuple[Hashable, ...] = ()
    derived: Definitions = field(default_factory=dict)
    batch: BatchOptions | None = None
    baseline: Baseline | None = None
    accepted: Review | None = None

    def rules_for(self, names: Iterable[Hashable]) -> list[Rule]:
        """The rules that run on a table with these columns, each with a name of its own."""
        present = dict.fromkeys(names)
        rules = []
        for name, regex, required, _, its_rules in self.columns:
            if its_rules:
                covered = [name] if required and not regex else covered_by(name, regex, present)
                rules += [bound for rule in its_rules if covered for bound in rule.bound(covered)]
        rules += [bound for rule in self.table_rules for bound in rule.bound()]
        self._check(rules)
        return _distinctly_named([rule.with_derived(self.derived) for rule in rules])

    def _check(self, rules: list[Rule]) -> None:
        """A schema file is refused for these when it loads; one built in code gets here."""
        emptied = {name for rule in rules if rule.action == "nullify" for name in rule.columns}
        for name, regex, _, nullable, _ in self.columns if emptied else ():
            if not nullable and covered_by(name, regex, emptied):
                raise SpecError(f'nullify would empty cells of "{name}"; make the column nullable')
        for rule in rules if self.derived else ():
            for _, complaint in rule_mistakes(rule, self.derived):
                raise SpecError(complaint)


def _distinctly_named(rules: list[Rule]) -> list[Rule]:
    titles = Counter(rule.title for rule in rules)
    clashing = [number for number, rule in enumerate(rules) if titles[rule.title] > 1]
    # Numbered by their options, not their order, and a name that the user gave comes first.
    clashing.sort(key=lambda n: (rules[n].name is None, repr(rules[n].written())))
    taken = {title for title, count in titles.items() if count == 1}
    for number in clashing:
        title = name = rules[number].title
        suffix = 1
        while name in taken:
            name = f"{title}_{(suffix := suffix + 1)}"
        taken.add(name)
        rules[number] = rules[number].model_copy(update={"name": name})
    return rules
