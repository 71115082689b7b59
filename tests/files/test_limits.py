"""Archives, and input that would take too much memory or time."""

import gzip
import json
import os
import subprocess
import sys
from compression import zstd
from contextlib import suppress
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pandas as pd
import pytest

from outlier_checks.errors import FileError, SpecError
from outlier_checks.files import compression, records
from outlier_checks.needs import ColumnNeed
from tests.files.helpers import AMOUNT, values, written

PLAIN = "t,amount\na,1\nb,2\n"


def zipped(**members):
    with ZipFile(stream := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst", "zip"])
@pytest.mark.parametrize("name", ["x.csv", "x.jsonl", "x.parquet"])
def test_archives_are_read_and_written(read, name, suffix):
    content = written(read(PLAIN), f"{name}.{suffix}")
    if name == "x.csv" and suffix != "zst":
        method = suffix.replace("gz", "gzip")
        assert pd.read_csv(BytesIO(content), compression=method).amount.tolist() == [1, 2]
    assert values(read(content, AMOUNT, name="no extension"), "amount") == [1, 2]
    with pytest.raises(FileError, match="truncated"):
        read(content[:-12], AMOUNT, name=f"{name}.{suffix}")


def test_an_archive_holds_one_table(read):
    assert len(read(zipped(**{"a.csv": PLAIN, "README": "", "__MACOSX/a": ""})).frame) == 2
    with pytest.raises(FileError, match=r"zip archive of 2 files \(a, b\)"):
        read(zipped(a=PLAIN, b=PLAIN))


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped(a=content)])
def test_a_file_may_unpack_only_so_far(read, monkeypatch, pack):
    monkeypatch.setattr(compression, "FREE_BYTES", 10**6)
    with pytest.raises(FileError, match="200 times its size"):
        read(pack(b"1\n" * 10**7))


@pytest.mark.parametrize(
    ("row", "cause"), [("a," + "1" * 999, "line"), ('"a,1\n' + "b,2\n" * 300, "quote")]
)
def test_a_row_may_be_only_so_long(read, monkeypatch, row, cause):
    monkeypatch.setattr(records, "BLOCK_BYTES", 100)
    monkeypatch.setattr(records, "MAX_RECORD_BYTES", 500)
    with pytest.raises(FileError, match=f"line 4: (the|a) {cause}.*limit"):
        read(PLAIN + row + "\nc,3\n", AMOUNT)


def test_bytes_of_another_encoding_far_down_a_file(read):
    rows = b"t,amount\n" + b"a,1\n" * 300_000
    assert values(read(rows + "é,2\n".encode("cp1252"), AMOUNT, encoding="cp1252"), "t")[-1] == "é"
    with pytest.raises(FileError, match=r"line 300003.*--encoding"):
        read(rows.replace(b"\n", "\né,2\n".encode(), 1) + b"\xe9,2\n", AMOUNT)


def far_cell():
    book = openpyxl.Workbook()
    for row in [["amount"], [1], [2], [3], [4], [99]]:
        book.active.append(row)
    book.active["XFD1048576"].number_format = "0.00"
    book.save(stream := BytesIO())
    return stream.getvalue()


def make_alias_bomb():
    levels = ["a0: &a0 [x, x, x, x, x, x, x, x, x]"]
    levels += [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    return "\n".join(levels).encode()


def make_many_keys():
    return "".join(f'{{"k{n}": 1}}\n' for n in range(20_000)).encode()


@pytest.mark.skipif(sys.platform != "linux", reason="sets Linux's resource limits")
@pytest.mark.parametrize(
    ("name", "make_content", "expected"),
    [
        ("x.xlsx", far_cell, "PASSED"),
        ("x.csv.gz", lambda: gzip.compress(b"1\n" * 2**22) * 800, "200 times"),
        ("x.csv.zst", lambda: zstd.compress(b"1\n" * 2**22) * 800, "200 times"),
        ("x.csv", lambda: PLAIN.encode() + b"1" * 80_000_000, "limit of 64 MB"),
        ("x.jsonl", make_many_keys, "1,000 keys"),
        ("s.yaml", lambda: b"#" * 80_000_000, "too large"),
        ("s.yaml", make_alias_bomb, "200,000"),
    ],
)
def test_the_command_runs_under_a_memory_and_time_cap(tmp_path, name, make_content, expected):
    import resource

    def set_limits():
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        # This caps writable memory. RLIMIT_AS would also count the ranges that Arrow only reserves.
        resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
        # Each thread's stack and buffers count, so the cap presumes a fixed number of cores.
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    rule = {"method": "iqr", "columns": ["amount"], "action": "drop"}
    (tmp_path / "s.yaml").write_text(json.dumps({"outliers": [rule]}))
    (tmp_path / name).write_bytes(make_content())
    result = subprocess.run(
        [sys.executable, "-m", "outlier_checks", "clean", "s.yaml", name, "-o", f"out-{name}"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=set_limits,
        timeout=120,
    )
    assert expected in result.stdout + result.stderr
    assert result.returncode == (0 if expected == "PASSED" else 2)


def test_a_pattern_that_backtracks_gets_an_answer_or_a_refusal(read):
    with suppress(SpecError):
        need = ColumnNeed(r"(\w+_?)+_temp$", regex=True)
        assert list(read("a" * 41 + ",x_temp\n1,2\n", need, only_needed=True).frame) == ["x_temp"]
