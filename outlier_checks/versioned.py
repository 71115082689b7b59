"""JSON files that users keep, which say what they are and of which format version."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from outlier_checks.errors import OutlierChecksError
from outlier_checks.storage import Location, read_at_most

MAX_BYTES = 256_000_000


@dataclass(frozen=True)
class VersionedFormat:
    kind: str
    """As in "not a baseline"."""
    version: int
    """The newest. Every earlier one is read too."""
    items: str
    """The key of the file's one list."""
    command: str
    """That which makes such a file."""
    error: type[OutlierChecksError]

    @property
    def name(self) -> str:
        return f"outlier-checks {self.kind}"

    def read(self, path: Location) -> tuple[int, list[Any]]:
        """The file's version and its items."""
        try:
            content = read_at_most(path, MAX_BYTES)
        except OSError as error:
            cause = error.strerror or error
            raise self.error(f"{path}: cannot read the {self.kind}: {cause}") from error
        if content is None:
            raise self.error(
                f"{path}: too large for a {self.kind}; the limit is {MAX_BYTES:,} bytes"
            )
        try:
            stored = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise self.damaged(path, f"it is not valid JSON ({error})") from error
        if not isinstance(stored, dict) or stored.get("format") != self.name:
            raise self.error(f"{path}: not a {self.kind}; make one with: {self.command}")
        version = stored.get("version")
        if isinstance(version, int) and version > self.version:
            raise self.error(
                f"{path}: the {self.kind} has format version {version}, newer than the version "
                f"{self.version} that this program reads; upgrade outlier-checks"
            )
        if type(version) is not int or version < 1 or not isinstance(stored.get(self.items), list):
            raise self.damaged(path, f"its version or its list of {self.items} is missing")
        return version, stored[self.items]

    def damaged(self, path: Location, cause: str) -> OutlierChecksError:
        advice = f"restore it, or make it again with: {self.command}"
        return self.error(f"{path}: the {self.kind} is damaged: {cause}; {advice}")
