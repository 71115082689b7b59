"""The JUnit XML report: a suite for each file, and a test case for each rule."""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from outlier_checks.reports.digest import NOT_EVALUATED, Digest
from outlier_checks.text import printable

WORST = 20
_ELEMENTS = {"failed": "failure", "error": "error", "skipped": "skipped"}


def render(digests: list[Digest]) -> str:
    suites = Element("testsuites", name="outlier-checks")
    for digest in digests:
        _add_cases(SubElement(suites, "testsuite", name=printable(digest.source)), digest)
    for element in (*suites, suites):
        _add_counts(element)
    indent(suites)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(suites, encoding="unicode")}\n'


def _add_cases(suite: Element, digest: Digest) -> None:
    errors = [error.text for error in digest.errors]
    _case(suite, "Pandera's checks and the file", "failed" if errors else "passed", errors)
    for rule in digest.rules:
        # A warn rule that judged nothing fails nothing, but it did not pass either.
        is_idle = rule.status == "warned" and rule.unjudged == rule.in_scope
        lines = [rule.message, *rule.listing(WORST), *rule.details]
        _case(suite, rule.name, "skipped" if is_idle else rule.status, lines)
    _case(suite, "all rules together", "failed" if digest.gate else "passed", digest.gate)
    if (batch := digest.batch) is not None:
        _case(suite, "the batch", batch.status, [remark.text for remark in batch.remarks])
    if digest.status == "skipped":
        _case(suite, "coverage", "skipped", [NOT_EVALUATED])
    if notes := [text for text in (*digest.notes, digest.coverage) if text]:
        SubElement(suite, "system-out").text = "\n".join(map(printable, notes))


def _case(suite: Element, name: str, status: str, lines: list[str]) -> None:
    case = SubElement(suite, "testcase", classname=suite.attrib["name"], name=printable(name))
    text = "\n".join(map(printable, lines))
    if status in _ELEMENTS:
        SubElement(case, _ELEMENTS[status], message=printable(lines[0])).text = text
    elif text:
        SubElement(case, "system-out").text = text


def _add_counts(element: Element) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for attribute, tag in tags.items():
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))
