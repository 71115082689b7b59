"""A table read from JSON Lines, which it can copy line by line."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from outlier_checks.errors import FileError, Problem
from outlier_checks.files.arrays import joined
from outlier_checks.files.cells.native import as_texts, native_hints, stored_kind
from outlier_checks.files.edits import BlockEdits
from outlier_checks.files.jsonl.parse import Keys, Object
from outlier_checks.files.jsonl.spelling import as_typed, column_to_json
from outlier_checks.files.jsonl.write import Spellings, extended, with_members, without_members
from outlier_checks.files.problems import SHOWN, Listing, bad_record, truncated
from outlier_checks.files.reader import Output, WriteBlocks
from outlier_checks.files.records import Records, TextFile
from outlier_checks.files.source import Request, Source, empty
from outlier_checks.files.store import map_ahead
from outlier_checks.files.untyped import Parsed, UntypedReader

_HEAD_LINES = 200


class JsonLinesReader(UntypedReader):
    format = "jsonl"
    _faults = "lines that are not JSON objects"

    def __init__(self, source: Source, request: Request) -> None:
        super().__init__(source, request)
        self._text, self._keys = TextFile(source, request), Keys(request)
        start, head = self._text.head(_HEAD_LINES), []
        for line in start.texts()[:_HEAD_LINES].to_pylist():
            if members := self._keys.parse(line):
                self._keys.add(list(members))
                head.append(members)
        self._keys.learn_types(head)
        self._text.find_blocks(self._text.start, 1, len(self._keys.types))
        self._block_count = len(self._text.blocks)
        rows = ([each.get(key) for key in self._keys.types] for each in head)
        self._hints = native_hints(request.settings, rows)
        self._new: dict[int, Object] = {}
        """For each block, the keys that are no columns yet, each with its first value."""
        self._new_keys: set[str] = set()
        self._read_known(head)
        for _, members in sorted(self._new.items()):
            for key, value in members.items():
                self._keys.add(self._keys.resolve([key]))
                head.append({key: value})
        if self._new:
            self._new_keys.clear()
            self._read_known(head)
        self._report()

    def _read_known(self, head: list[Object]) -> None:
        keys = list(self._keys.types)
        self.header = self.request.wanted.match(keys)
        self._key_names = keys
        self._stored = {
            at: stored_kind(each.get(key) for each in head) for at, key in enumerate(keys)
        }
        self._read_frame()

    def _parse(self, block: int, floats: Mapping[int, bool], lossless: bool = False) -> Parsed:
        records, keys = self._text[block], self._key_names
        wanted = {keys[at]: yes for at, yes in floats.items()}
        if quick := self._keys.parse_with_arrow(records, wanted, lossless):
            return Parsed({at: quick[0][keys[at]] for at in floats}, records.lines[quick[1]])
        objects, rows, bad = self._parse_with_python(block, records)
        cells = {
            at: as_texts(
                (as_typed(each.get(keys[at])) for each in objects),
                without_mark=self._reading(at).drops_mark and not lossless,
            )
            for at in floats
        }
        faults = [
            bad_record(int(records.lines[at]), "not a JSON object", records[at])
            for at in bad[:SHOWN]
        ]
        return Parsed(cells, records.lines[rows], Listing(faults, len(bad)))

    def _parse_with_python(
        self, block: int, records: Records
    ) -> tuple[list[Object], list[int], list[int]]:
        objects, rows, bad = [], [], []
        for record, line in enumerate(records.texts().to_pylist()):
            if (members := self._keys.parse(line)) is None:
                bad += [record] * bool(line.strip())
                continue
            objects.append(members)
            rows.append(record)
            if not members.keys() <= self._keys.types.keys():
                new = {key: value for key, value in members.items() if key not in self._keys.types}
                self._new[block] = (found := self._new.get(block, {})) | new | found
                self._new_keys.update(new)
                self._keys.check_count(len(self._new_keys))
        self._keys.learn_types(objects[-_HEAD_LINES:])
        return objects, rows, bad

    def _check_faults(self, faults: Listing[Problem]) -> None:
        if faults.count > sum(self.sizes) or (faults.count and self._text[0][0].startswith("[")):
            raise FileError(f"{self.name}: {faults.first[0]}; JSON Lines has one object a line")
        records = self._text[self._block_count - 1]
        is_open = len(records) and not records[len(records) - 1].endswith(("\n", "\r"))
        if is_open and faults.count and faults.first[-1].line == records.lines[-2]:
            raise truncated(self.name, faults.first[-1])
        if not self._key_names:
            raise empty(self.name)

    @contextmanager
    def copier(self, output: Output) -> Iterator[WriteBlocks]:
        def write(blocks: dict[int, BlockEdits]) -> None:
            for content in map_ahead(
                lambda item: self._copied(*item, output.excerpt), blocks.items()
            ):
                output.stream.write(self._text.encode(content))

        output.stream.write(self._text.encode(self._text.read(0, self._text.start)))
        yield write

    def _copied(self, block: int, edits: BlockEdits, excerpt: bool) -> memoryview:
        records, keys, resolve = self._text[block], self._key_names, self._keys.resolve
        rows, keep = records.kept(self.lines(block), edits.rows, excerpt)
        changes: dict[int, dict[str, Spellings]] = defaultdict(dict)
        for at, change in edits.changed.items():
            plain = column_to_json(change.values).to_pylist()
            as_text = column_to_json(self.spelled(at, change.values)).to_pylist()
            for record, *both in zip(rows[change.rows].tolist(), plain, as_text, strict=True):
                changes[record][keys[at]] = Spellings(*both)
        removed, written = {keys[at] for at in edits.removed}, rows[edits.rows]

        def edit(record: int) -> bytes:
            line = records[record]
            line = with_members(line, changes[record], resolve) if record in changes else line
            line = without_members(line, removed, resolve) if removed else line
            return line.encode(errors="backslashreplace")

        edited = written.tolist() if removed else sorted(changes)
        lines = records.copied(keep, {record: edit(record) for record in edited})
        if added := {key: column_to_json(values) for key, values in edits.added.items()}:
            lines = extended(lines, added, np.isin(keep, written))
        return joined(lines)


read = JsonLinesReader
