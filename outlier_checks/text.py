"""Users' text: decoded on its way in, and kept inert on its way out."""

from __future__ import annotations

import codecs
import re

# Controls, line and paragraph separators, direction overrides, surrogates and non-characters.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# UTF-32 comes first, since its little-endian mark starts with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def get_declared_encoding(content: bytes) -> str:
    """Return the encoding that the byte-order mark of `content` states, or else UTF-8."""
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if content.startswith(mark):
            return encoding
    return "utf-8"


def count_lines_before(error: UnicodeDecodeError) -> int:
    """Return the number of line ends that precede the invalid bytes."""
    text = error.object[: error.start].decode(error.encoding, "replace")
    return text.count("\n") or text.count("\r")


def printable(text: object) -> str:
    """On one line, and with nothing that could steer a terminal, a parser or a CI runner."""
    spelled = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))
    # CI runners obey "##[command]" and "##vso[command]" anywhere in a line of output.
    return re.sub(r"##(vso)?\[", r"##\1\\[", spelled)
