"""Identify a file by its content, whichever release wrote it and whatever its name is."""

from __future__ import annotations

import os
import re
from enum import StrEnum
from typing import BinaryIO

_SAMPLE_BYTES = 16_384


class FileKind(StrEnum):
    """The values are noun phrases for error messages."""

    EMPTY = "an empty file"
    BASELINE = "a baseline"
    HISTORY = "a history"
    FINDINGS = "a findings file"
    JSON_REPORT = "a JSON report"
    JUNIT_REPORT = "a JUnit report"
    MARKDOWN_REPORT = "a Markdown report"
    HTML_REPORT = "an HTML report"
    SQL_QUERY = "a generated SQL query"
    DATABASE = "a database"
    OTHER = "a table or a schema"


# Each pattern is matched at the start of the file's first and last `_SAMPLE_BYTES`, concatenated.
_SIGNATURES = [
    (FileKind.EMPTY, rb"\s*\Z"),
    (FileKind.BASELINE, rb'\s*\{.*"format"\s*:\s*"outlier-checks baseline"'),
    (FileKind.HISTORY, rb'\s*\{.*"format"\s*:\s*"outlier-checks history"'),
    (FileKind.FINDINGS, rb"PAR1.*outlier-checks findings"),
    (
        FileKind.FINDINGS,
        rb"source,row,line,key,rule,column,value,expected,outcome,became,score,reason,id\r?\n",
    ),
    (FileKind.JSON_REPORT, rb'\{\s*"version": ?\d+,\s*"passed": ?(true|false),.*"files": ?\['),
    (FileKind.JUNIT_REPORT, rb'<\?xml [^>]*>\s*<testsuites name="outlier-checks"'),
    (FileKind.MARKDOWN_REPORT, rb"# \w+: [\d,]+ of [\d,]+ files passed"),
    (FileKind.MARKDOWN_REPORT, rb"## (Passed|Failed|Skipped): `[^\n]*`\s+[\d,]+ rows?\b"),
    (FileKind.HTML_REPORT, rb"<!doctype html>.*<title>\w+: outlier checks</title>"),
    (FileKind.SQL_QUERY, rb"(WITH|SELECT) .*\bWHERE outlier_rules <> ''\s*\Z"),
    (FileKind.DATABASE, rb"SQLite format 3\x00|.{8}DUCK..\x00"),
]


def detect_kind(stream: BinaryIO) -> FileKind:
    """Return the kind of the file that the seekable `stream` reads."""
    sample = stream.read(_SAMPLE_BYTES)
    size = stream.seek(0, os.SEEK_END)
    stream.seek(max(len(sample), size - _SAMPLE_BYTES))
    sample += stream.read(_SAMPLE_BYTES)
    sample = sample.removeprefix(b"\xef\xbb\xbf")
    for kind, signature in _SIGNATURES:
        if re.match(signature, sample, re.DOTALL):
            return kind
    return FileKind.OTHER
