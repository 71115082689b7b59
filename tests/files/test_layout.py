"""Which lines are the table: the same answer for text and workbooks, with a schema and without."""

import csv
from io import BytesIO, StringIO

import openpyxl
import pandas as pd
import pytest

from outlier_checks.errors import FileError
from outlier_checks.needs import ColumnNeed
from tests.files.helpers import AMOUNT, tiny_blocks, values, written

AMOUNTS = [12, 15, 11, 14, 13, 90]
NAMED = "".join(f"d{at},{amount}\n" for at, amount in enumerate(AMOUNTS))
TIMED = "".join(f"2026-03-0{at + 1} 10:00,{at},{amount}\n" for at, amount in enumerate(AMOUNTS))
# Each is the lines above the header, the header, and the lines before and after the rows.
AROUND = {
    "units": ("", "when,step,amount", "UTC,s,degC\n", TIMED, ""),
    "some units": ("", "when,step,amount", ",,kg\n", TIMED, ""),
    "units in brackets": ("", "depot,amount", "[name],[kg]\n", NAMED, ""),
    "a logger": (
        "TOA5,Hill,CR1000,4521,Std.32\n",
        "when,step,amount",
        "TS,RN,mm\n,,Tot\n",
        TIMED,
        "",
    ),
    "units beside a name": (
        "",
        "depot,step,amount",
        "name,m/s,kg\n",
        TIMED.replace("2026-", "d"),
        "",
    ),
    "comments with commas": (
        "# free, but cite us, please\n",
        "when,step,amount",
        "",
        TIMED,
        "END\n",
    ),
    "a balance": ("", "when,step,amount", "", TIMED, "\nBalance,,3\n"),
    "a rule": ("", "depot,amount", "-----,------\n", NAMED, ""),
    "comments": (
        "# made by hand\n# on a Monday\n",
        "depot,amount",
        "# checked\n",
        NAMED,
        "# end\n",
    ),
    "a dated title": ("Scan 4,saved Monday, 3 May 2026\n", "depot,amount", "", NAMED, ""),
    "details": ("Account,1234\nFrom,2026-03-01\nBalance,9.50\n\n", "depot,amount", "", NAMED, ""),
    "a station": ("Name,Lat,Lon,Height\nHill,51.2,3.4,88\n", "when,step,amount", "", TIMED, ""),
    "notes": ("", "depot,amount", "", NAMED, "\nCounted in the yard\nProvisional\n"),
    "a source": ("", "depot,amount", "", NAMED, "Source: the yard,\n"),
    "a note with commas": ("", "when,step,amount", "", TIMED, "\nTimes are local, we think\n"),
    "a total and a note": ("", "depot,amount", "", NAMED, "Total,155\n,\nSource: yard,\n"),
    "a total and a mean": ("", "depot,amount", "", NAMED, "Total,155\nMean,25.8\n"),
    "a total first": ("", "depot,amount", "Total of all depots,155\n", NAMED, ""),
    "a total with no label": ("", "depot,amount", "", NAMED, ",155\n"),
    "a total under dates": ("", "when,step,amount", "", TIMED, "Summe,,155\n"),
}


def as_workbook(text):
    book = openpyxl.Workbook()
    for row in csv.reader(StringIO(text)):
        book.active.append([int(cell) if cell.isdigit() else cell or None for cell in row])
    book.save(stream := BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize("needs", [[AMOUNT], []], ids=["schema", "alone"])
@pytest.mark.parametrize("name", ["x.csv", "x.xlsx"])
@pytest.mark.parametrize("form", AROUND)
def test_other_lines_are_named_and_kept(read, form, name, needs):
    above, header, before, rows, after = AROUND[form]
    text = f"{above}{header}\n{before}{rows}{after}"
    with tiny_blocks(40):
        table = read(text if name == "x.csv" else as_workbook(text), *needs, name=name)
    assert (list(table.frame), values(table, "amount")) == (header.split(","), AMOUNTS)
    assert not table.problems
    assert len(table.notes) == bool(above) + bool(before) + bool(after)
    cleaned = written(table, rows=range(5))
    if name == "x.csv":
        assert cleaned.decode() == text.replace(rows.splitlines(True)[-1], "")
    else:
        sheet = openpyxl.load_workbook(BytesIO(cleaned)).active
        assert sheet.max_row == text.count("\n") - 1


def test_notes_give_the_lines(read):
    table = read(
        f"Stock\n\ndepot,amount\n,kg\n{NAMED}# restart\n{NAMED}\nSource: us\n* guess\n", AMOUNT
    )
    assert table.notes == [
        'line 1 is not data, above the header: "Stock"',
        'line 4 is not data, above the rows: "kg"',
        'lines 19 to 20 are not data, below the rows: "Source: us", "* guess"',
        'line 11 is not data: "# restart"',
    ]


@pytest.mark.parametrize("needs", [[AMOUNT], []], ids=["schema", "alone"])
@pytest.mark.parametrize(
    "row",
    [
        "bob,oops",
        "bob,12 kg",
        "bob,",
        "bob,n/a",
        "#12,oops",
        "Total Oil,14",
        "d9,156",
        "a b c d,no",
        "(not set),",
    ],
)
def test_what_could_be_a_row_is_never_set_aside(read, row, needs):
    for rows in (f"{row}\n{NAMED}", f"{NAMED}{row}\n", f"a,1\n{row}\n{NAMED}"):
        table = read(f"depot,amount\n{rows}", *needs)
        assert (len(table.frame), table.notes) == (len(rows.replace("\n\n", "\n").splitlines()), [])


def test_a_row_with_an_id_is_not_a_total(read):
    assert len(read("id,amount\n1,1\n2,2\n3,3\n4,4\n5,10\n", AMOUNT).frame) == 5


@pytest.mark.parametrize(
    ("content", "said", "settings"),
    [
        (NAMED, "no header.*--names", {"names": ["depot", "amount"]}),
        (f"# log\n{TIMED}", "no header", {"names": ["a", "b", "amount"], "first_line": 2}),
        (f"depot,amount\n{NAMED}\nwhen,step,amount\n{TIMED}", "lines 1 and 9", {"last_line": 8}),
        (f"depot,amount\n{NAMED}\nwhen,step,amount\n{TIMED}", "two tables", {"header_line": 9}),
        (f"depot,amount\nname,kilos\n{NAMED}", "--first-line 3", {"first_line": 3}),
        (f"depot,amount\n{NAMED}checked,twice\n", "--last-line 7", {"last_line": -2}),
        (
            f"depot,amount,why\n{NAMED}".replace("d0,12", "d0,12,x"),
            "--short-rows",
            {"short_rows": "fill"},
        ),
    ],
)
def test_a_doubt_names_the_setting_that_settles_it(read, content, said, settings):
    def insist():
        raise FileError(*read(content, AMOUNT).problems)

    with pytest.raises(FileError, match=said):
        insist()
    table = read(content, AMOUNT, **settings)
    assert (values(table, "amount"), table.problems) == (AMOUNTS, [])
    assert written(table).decode() == content


def test_columns_without_a_header_are_numbered(read):
    table = read("0.5,950.0\n1.5,19.0\n", header_line=0)
    assert table.frame.to_dict("list") == {"column_1": [0.5, 1.5], "column_2": [950, 19]}
    assert written(table, rows=[1], added={"f": pd.Series([True])}) == b"1.5,19.0,true\n"


@pytest.mark.parametrize("header", ["land,2019,2020", "land,2026-01-01,2026-02-01", "0,1,2"])
def test_names_may_be_figures(read, header):
    assert list(read(f"{header}\n7,5,3\n8,6,2\n4,7,9\n").frame) == header.split(",")


def test_rows_above_a_fuller_header_are_not_titles(read):
    with pytest.raises(FileError, match="two tables"):
        read(f"depot,amount\n{NAMED * 25}when,step,amount\n{TIMED}", AMOUNT, ColumnNeed("step"))


def test_a_header_is_one_even_if_its_names_could_be_bad_cells(read):
    with pytest.raises(FileError, match="two tables"):
        read(f"n,x\n{NAMED * 25}n,x,step\n{TIMED}", ColumnNeed("x"), ColumnNeed("step"))


def test_a_header_that_comes_again_is_not_a_row(read):
    table = read(f"depot,amount\n{NAMED}\ndepot,amount\n{NAMED * 2}", AMOUNT)
    assert (values(table, "amount"), len(table.notes)) == (AMOUNTS * 3, 1)


@pytest.mark.parametrize("needs", [[AMOUNT], []], ids=["schema", "alone"])
@pytest.mark.parametrize(
    ("header", "row", "clipped"),
    [
        ("  day  amount", "  {:3}  {:6} ", "    5      20 "),
        ("#  day  amount", "{:3} {:6}", "  5     20"),
        ("# day,amount", "{},{}", "5,20"),
        ("day,amount,approved,remark", "{},{}", "5,20"),
        ('"amount"', None, None),
        ('"day";"amount"', '"r{0}";{0};{1}', '"r5";5;20'),
        ("day amount", "r{0} {0} {1}", "r5 5 20"),
        ("day,amount", '{},"£{:,.2f}"', '5,"£20"'),
        ("day;amount", "{};{},5 €", "5;20 €"),
        ("day,amount", "{},{}%", "5,20%"),
    ],
)
def test_other_ways_to_lay_out_cells(read, header, row, clipped, needs):
    row, clipped = row or "{1}", clipped or "20"
    lines = [header, *(row.format(at, amount) for at, amount in enumerate(AMOUNTS))]
    table = read("\n".join(lines), *needs)
    assert ([int(value) for value in values(table, "amount")], table.problems) == (AMOUNTS, [])
    output = written(table, changed={"amount": pd.Series([20], [5])})
    assert output.decode() == "\n".join([*lines[:-1], clipped])
    edits = {"changed": {"amount": pd.Series([None], [0])}, "added": {"f": pd.Series([True] * 6)}}
    again = read(written(table, **edits), *needs)
    assert (values(again, "amount")[0], values(again, "f"), again.problems) == (
        None,
        [True] * 6,
        [],
    )


def test_decimal_commas_that_split_every_row_are_not_row_labels(read):
    assert len(read("depot,amount\na,1,5\nb,2,25\nc,3,5\n", AMOUNT).problems) == 3


@pytest.mark.parametrize("odd", ["$3", "3%", "€3"])
def test_mixed_signs_are_bad_cells(read, odd):
    table = read(f"t,amount\na,£1\nb,{odd}\nc,-£2\nd,(£4.50)\n", AMOUNT)
    assert values(table, "amount") == [1, None, -2, -4.5]
    assert "a number in £" in table.problems[0]


def test_a_stray_quote_swallows_no_rows(read):
    with pytest.raises(FileError, match=r"line 3: .* until line 10"):
        read(f'item,amount\na,1\n"hex bolt,2\n{NAMED}pipe 24",3\n', AMOUNT)
    address = '1,"1 High St, Flat 2\nLeeds, Yorks\nUK",5\n'
    assert values(read(f"id,address,amount\n{address * 3}", AMOUNT), "amount") == [5] * 3


def test_a_name_in_another_encoding_is_blamed_on_it(read):
    content, need = "den;částka\n1;2\n".encode("cp1250"), ColumnNeed("částka")
    with pytest.raises(FileError, match=r"line 1 .*--encoding"):
        read(content, need)
    assert values(read(content, need, encoding="cp1250"), "částka") == [2]


@pytest.mark.parametrize("cell", ["said {} things", "2026-03-01 10:0{}", "Flat {}"])
@pytest.mark.parametrize("header", ["note", "my note"])
def test_one_column_is_not_split_at_its_spaces(read, header, cell):
    content = "\n".join([header, *map(cell.format, range(6))])
    assert list(read(content, ColumnNeed(header)).frame) == [header]
    assert " " in header or list(read(content).frame) == [header]


@pytest.mark.parametrize("mark", ["# ", "* ", "Note: "])
def test_a_mark_that_every_row_has_makes_no_remark(read, mark):
    table = read("id,amount\n" + NAMED.replace("d", mark), AMOUNT)
    assert (values(table, "amount"), table.notes) == (AMOUNTS, [])
