"""The HTML report: one page with no script, and nothing fetched from anywhere."""

from __future__ import annotations

from functools import cache
from html import escape
from typing import TYPE_CHECKING

from outlier_checks.atomic import Outputs
from outlier_checks.engine.result import Result
from outlier_checks.reports.digest import Digest, by_urgency, files_passed, readable
from outlier_checks.reports.digesting import digest_of
from outlier_checks.reports.pictures.canvas import Picture
from outlier_checks.reports.pictures.choice import batch_pictures, rule_pictures
from outlier_checks.storage import Location
from outlier_checks.text import printable

if TYPE_CHECKING:
    import jinja2

_PICTURED_RULES = 60
_PICTURED_IN_LATER_FILES = 6


class HtmlReport:
    worst = 10

    def __init__(self) -> None:
        self._digests: list[Digest] = []
        self._pictures: dict[int, dict[str | None, list[Picture]]] = {}
        """For the `id` of each digest, those of each rule; and under None, those of the batch."""
        self._room = dict.fromkeys(["passed", "failed", "skipped"], _PICTURED_RULES)
        """For later files. It is kept apart, so that files that pass cannot use it all."""

    def add(self, digest: Digest, result: Result) -> None:
        rules = [*digest.notable, *digest.quiet][:_PICTURED_RULES]
        with_batch = True
        if self._digests:
            room = min(self._room[digest.status], _PICTURED_IN_LATER_FILES)
            rules, with_batch = digest.notable[:room], room > 0
            self._room[digest.status] -= len(rules)
        names = [rule.name for rule in rules]
        drawn = rule_pictures(result, names, cleaned=digest.cleaned)
        self._pictures[id(digest)] = {
            **dict(zip(names, drawn, strict=True)),
            None: batch_pictures(result) if with_batch else [],
        }
        self._digests.append(digest)

    def write(self, outputs: Outputs, path: Location) -> None:
        outputs.write_text(path, self.page())

    def page(self, *, framed: bool = False) -> str:
        return _template().render(
            files=[(digest, self._pictures[id(digest)]) for digest in by_urgency(self._digests)],
            files_passed=files_passed(self._digests),
            worst=self.worst,
            framed=framed,
        )


def notebook_html(result: Result) -> str:
    """In a frame of its own, so that the page's styles and the notebook's stay apart."""
    report = HtmlReport()
    report.add(digest := digest_of(result, worst=report.worst), result)
    height = min(760, 240 + 60 * len(digest.remarks) + 520 * len(digest.rules))
    return (
        f'<iframe title="Outlier checks" sandbox srcdoc="{escape(report.page(framed=True))}" '
        f'style="width:100%;height:{height}px;border:0"></iframe>'
    )


@cache
def _template() -> jinja2.Template:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("outlier_checks.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if hasattr(value, "__html__") else printable(value),
    )
    environment.filters |= {"readable": readable, "thousands": "{:,}".format}
    return environment.get_template("report.html")
