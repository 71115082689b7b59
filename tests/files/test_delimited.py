import csv
import gzip
import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outlier_checks.errors import FileError
from outlier_checks.files import read_table, records
from outlier_checks.needs import ColumnNeed
from outlier_checks.spec.file_settings import FileSettings
from tests.files.helpers import AMOUNT, DAY, values, written

PLAIN = "id,city,amount\n007,NA,1.50\n008,Köln,2.25\n"
GERMAN = PLAIN.replace(",", ";").replace(".", ",")
FORMS = {
    "plain": PLAIN,
    "bom": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "no line end": PLAIN.strip(),
    "semicolons": GERMAN,
    "utf-32": PLAIN.encode("utf-32"),
    "utf-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "utf-16-be": ("\ufeff" + PLAIN).encode("utf-16-be"),
    "pipes": PLAIN.replace(",", "|"),
    "sep": "sep=:\n" + PLAIN.replace(",", ":"),
    "title": "Sales, March\n\n" + GERMAN,
    "details": "Created,2026-03-01\namount,EUR\n\n" + PLAIN,
    "padded title": "Sales,,\n,,\n" + PLAIN + ",,\n \n",
    "group names": "Who,,What\n" + PLAIN,
    "empty columns": PLAIN.replace("\n", ",,\n"),
    "empty columns in rows": PLAIN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "empty column in header": PLAIN.replace("\n", ",\n", 1),
    "spaces": 'id, city, amount\n007, "NA", 1.50\n008, "Köln", 2.25\n',
}


@pytest.mark.parametrize("needs", [[AMOUNT], []], ids=["schema", "alone"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_the_same_table_and_is_copied_exactly(read, form, needs):
    content = FORMS[form] if isinstance(FORMS[form], bytes) else FORMS[form].encode()
    table = read(content, *needs)
    expected = {"id": ["007", "008"], "city": ["NA", "Köln"], "amount": [1.5, 2.25]}
    assert (table.frame.to_dict("list"), table.problems) == (expected, [])
    assert written(table) == content
    flagged = read(written(table, added={"flag": pd.Series([True, False])}), *needs)
    assert (values(flagged, "flag"), flagged.problems) == ([True, False], [])


def test_the_sample_files_are_one_table():
    folder = os.environ.get("OUTLIER_CHECKS_SAMPLE_FILES") or pytest.skip("no sample files")
    plain = read_table(Path(folder, "plain.csv"), [DAY, AMOUNT], FileSettings(), only_needed=True)
    for path in [*Path(folder).glob("*.csv"), *Path(folder).glob("*.txt")]:
        settings = FileSettings(encoding="cp1252" if path.name == "excel-german.csv" else None)
        table = read_table(path, [DAY, AMOUNT], settings, only_needed=True)
        pd.testing.assert_frame_equal(table.frame, plain.frame)
        assert written(table) == path.read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["é", "25 ℃, 28 µm, № 38", "👨‍🔬 ✅", "雇儡豺冈", "Жщи", "€€±±§§"])
def test_unicode_needs_no_setting(read, text, encoding):
    assert values(read(f"amount;t\n1;{text}\n".encode(encoding), AMOUNT), "t") == [text]


def test_a_named_encoding_is_kept_and_added_text_is_made_to_fit(read):
    table = read("t,amount\nЖщи,1\n".encode("cp1251"), AMOUNT, encoding="cp1251")
    output = written(table, added={"why": pd.Series(["=雇,"])})
    assert output.decode("cp1251") == 't,amount,why\nЖщи,1,"\'=\\u96c7,"\n'


def test_headers_take_the_schemas_spelling(read):
    needs = [AMOUNT, ColumnNeed(7), ColumnNeed("s_.*", regex=True), ColumnNeed("a")]
    table = read(" AMOUNT ,7,S_1,a,A,x,x\n1,2,3,4,5,6,7\n", *needs)
    assert list(table.frame) == ["amount", 7, "s_1", "a", "A", "x", "x"]


def test_a_name_among_the_data_is_not_the_header(read):
    assert "metric" in read("metric,value\ncount,3\namount,5\ncount,4\n", AMOUNT).frame


def test_lines_are_the_files_own(read):
    table = read('Title\n\nt,amount\n"a\nb",1\n\n5" pipe,12 kg\nc,3,4\nd\ne,5\n', AMOUNT)
    assert table.lines(np.arange(3)).tolist() == [4, 7, 10]
    assert [str(problem) for problem in table.problems] == [
        'line 8: 3 cells where the header has 2: "c,3,4"',
        'line 9: 1 cell where the header has 2: "d"',
        'line 7: "12 kg" in column "amount" is not a number',
    ]


def test_problems_are_capped(read):
    assert "15 more" in str(read("t,amount\na,1\n" + "a,x\n" * 25, AMOUNT).problems[-1])


@pytest.mark.parametrize("needs", [[AMOUNT], []])
def test_one_column(read, needs):
    table = read("amount\n1,5\n\n2,25\n\n", *needs)
    assert values(table, "amount") == [1.5, None, 2.25]
    assert written(table, changed={"amount": pd.Series([None], [2])}) == b'amount\n1,5\n\n""\n\n'
    flagged = written(table, added={"f": pd.Series([True] * 3)})
    assert flagged == b"amount;f\n1,5;true\n;true\n2,25;true\n\n"


@pytest.mark.parametrize("content", ["amount", "day,amount\n"])
def test_header_only(read, content):
    table = read(content, AMOUNT, DAY)
    assert (len(table.frame), table.frame["amount"].dtype) == (0, float)
    assert written(table) == content.encode()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        ("\ufeff \n\n", "empty"),
        (bytes(range(256)) * 4, "binary"),
        (b"\0" * 100, "binary"),
        (gzip.compress(PLAIN.encode())[:-9], "truncated"),
        (PLAIN + "009,Bo", "truncated"),
        (PLAIN + '009,"Bo,1\n010,"x",2\n', "line 4: a quote is never closed"),
        (b"PAR1\x15abc", "truncated"),
    ],
)
def test_unreadable_files_are_refused_in_one_line(read, content, cause):
    with pytest.raises(FileError, match=rf"^\S*data.csv: .*{cause}.*$"):
        read(content, AMOUNT)


def test_standard_input_and_gzip(monkeypatch):
    piped = io.TextIOWrapper(io.BytesIO(gzip.compress(PLAIN.encode())))
    monkeypatch.setattr("sys.stdin", piped)
    table = read_table("-", [AMOUNT], FileSettings())
    assert gzip.decompress(written(table, "out.csv.gz")) == PLAIN.encode()


def test_an_excerpt_has_no_empty_rows_and_no_column_is_overwritten(read):
    table = read("why,amount\na,1\n\nb,2\n", AMOUNT)
    output = written(table, rows=[1], added={"note": pd.Series(["@x"])}, excerpt=True)
    assert output == b"why,amount,note\nb,2,'@x\n"
    with pytest.raises(FileError, match='already has a column "why"'):
        written(table, rows=[1], added={"why": pd.Series(["x"])})


@given(
    rows=st.lists(
        st.tuples(st.text('ab ,;"\r\né', max_size=6), st.floats(-1e9, 1e9), st.booleans())
    ),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_round_trip(read, rows, delimiter, quoting):
    def as_csv(rows):
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("t", "amount"), *rows])
        return text.getvalue().encode()

    needs = [AMOUNT, ColumnNeed("t", dtype="str")]
    kept = [at for at, row in enumerate(rows) if row[2]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "BLOCK_BYTES", 64)
        table = read(as_csv(row[:2] for row in rows), *needs, decimal=".")
        assert values(table, "t") == [row[0].strip() or None for row in rows]
        assert values(table, "amount") == [row[1] for row in rows]
        assert written(table, rows=kept) == as_csv(rows[at][:2] for at in kept)
        changed = written(table, changed={"amount": pd.Series(7.5, kept)})
        assert changed == as_csv((text, 7.5 if hit else old) for text, old, hit in rows)


@given(st.text(st.characters(min_codepoint=0xA1, categories="LSP"), min_size=1, max_size=8))
def test_valid_utf8_is_always_read_as_utf8(read, text):
    table = read(f"{text},amount\nx,1\n", AMOUNT)
    assert list(table.frame) == [text, "amount"]


def test_text_is_tidied_in_the_frame_but_never_in_an_output(read):
    table = read("t,amount\n Ko\u0308ln,1\n", AMOUNT)
    assert values(table, "t") == ["Köln"]
    assert written(table, "x.jsonl").decode() == '{"t": " Ko\u0308ln", "amount": 1}\n'
