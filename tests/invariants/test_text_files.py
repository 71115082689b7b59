"""Invariants 1 to 3 on text files: rows are conserved, cells are unchanged, no guess is silent."""

import csv
import json
import os
import random
from datetime import date, timedelta
from io import StringIO
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest
from openpyxl.workbook.defined_name import DefinedName

import outlier_checks as oc

SHOPS = "shop,amount,status\n" + "".join(f"shop{n},{100 + n},ok\n" for n in range(20))
SHOPS_SUM = 2190
DROP_AMOUNT = {"method": "cutoff", "columns": ["amount"], "max": 1000, "action": "drop"}


@pytest.fixture
def clean(run):
    """Write the content and a schema, and run `clean` with a quarantine."""

    def run_clean(content, *options, output="out.jsonl", source="in.csv", **schema):
        if content is not None:
            Path(source).write_bytes(content.encode() if isinstance(content, str) else content)
        Path("s.yaml").write_text(json.dumps({"outliers": [DROP_AMOUNT], **schema}))
        return run("clean", "s.yaml", source, "-o", output, "--quarantine", "q.csv", *options)

    return run_clean


def read_column(name, path="out.jsonl"):
    return [json.loads(line)[name] for line in Path(path).read_text().splitlines()]


def read_quarantine():
    return list(csv.DictReader(StringIO(Path("q.csv").read_text(), newline="")))


def format_table(cells, delimiter=","):
    """Return a table with `cells` in the column x, beside an amount."""
    stream = StringIO()
    writer = csv.writer(stream, delimiter=delimiter)
    writer.writerows([("amount", "x"), *((index % 7, cell) for index, cell in enumerate(cells))])
    return stream.getvalue()


def write_workbook(text, path="in.xlsx"):
    workbook = openpyxl.Workbook()
    for row in csv.reader(StringIO(text)):
        workbook.active.append([int(cell) if cell.isdigit() else cell or None for cell in row])
    workbook.save(path)
    return workbook


@pytest.mark.parametrize("row", ["Gesamtschule,5000,ok", "# of visits,5000,ok", "* new,5000,ok"])
@pytest.mark.parametrize("index", [1, 10, 21])
def test_a_row_with_an_unusual_name_is_evaluated(clean, row, index):
    lines = SHOPS.splitlines()
    lines.insert(index, row)
    assert clean("\n".join(lines) + "\n").exit_code == 0
    assert [(row["amount"], row["outlier_row"]) for row in read_quarantine()] == [
        ("5000", str(index - 1))
    ]


@pytest.mark.parametrize("title", ["Dune: Part Three", "The Lord of the Rings", "(untitled) no 2"])
def test_a_last_row_of_missing_values_is_data(clean, title):
    assert clean(f"{SHOPS}{title},,\n").exit_code == 0
    assert read_column("shop")[-1] == title


def test_a_row_that_equals_the_sum_is_data_without_a_total_label(clean):
    rows = "".join(f"shop{n},500.00\n" for n in range(10))
    assert clean(f"shop,amount\n{rows}shop10,5000.00\n").exit_code == 0
    assert [row["shop"] for row in read_quarantine()] == ["shop10"]


def test_a_file_truncated_in_a_name_is_refused(clean):
    result = clean(SHOPS + "Bank of Ame")
    assert (result.exit_code, "truncated at line 22" in result.stderr) == (2, True)
    assert not Path("out.jsonl").exists()


@pytest.mark.parametrize("label", ["Suma", "Total", "Statement Total", "Subtotal"])
@pytest.mark.parametrize("index", [1, 10, 21])
def test_a_total_label_without_the_sum_is_ambiguous(clean, label, index):
    lines = SHOPS.splitlines()
    lines.insert(index, f"{label},5000,ok")
    content = "\n".join(lines) + "\n"
    result = clean(content)
    assert result.exit_code == 2
    assert f"line {index + 1} is labelled as a total" in result.stderr
    assert "--total-rows" in result.stderr
    for setting, rule in (("data", "cutoff_amount"), ("exclude", "not data")):
        assert clean(content, "--total-rows", setting).exit_code == 0
        assert [row["outlier_rules"] for row in read_quarantine()] == [rule]


@pytest.mark.parametrize("label", ["Subtotal", "{} Total", "Total {}", "Total", ""])
@pytest.mark.parametrize("source", ["in.csv", "in.xlsx"])
def test_subtotals_are_neither_evaluated_nor_changed(clean, label, source):
    lines = ["shop,amount"]
    for region, amounts in {"North": [28, 29, 30, 31, 27], "South": [31, 32, 33, 34]}.items():
        lines += [f"{region}{index},{amount}" for index, amount in enumerate(amounts)]
        lines.append(f"{label.format(region)},{sum(amounts)}")
    content = "\n".join([*lines, "Grand total,275", ""])
    Path("in.csv").write_text(content)
    write_workbook(content)
    rules = [{**DROP_AMOUNT, "max": 40, "action": "clip"}]
    result = clean(None, source=source, output=source.replace("in", "out"), outliers=rules)
    assert (result.exit_code, "9 rows, 0 flagged" in result.stdout) == (0, True), result.output
    read = pd.read_csv if source == "in.csv" else pd.read_excel
    pd.testing.assert_frame_equal(read(source.replace("in", "out")), read(source))


def test_a_lone_row_is_no_total(clean):
    assert clean("shop,amount\nTotal Oil,500\n").exit_code == 0
    assert read_column("amount") == [500]


def test_a_category_named_total_is_data(clean):
    rows = "".join(
        f"Male,{year},{year % 9}\nFemale,{year},20\nTotal,{year},{20 + year % 9}\n"
        for year in range(2001, 2008)
    )
    assert clean(f"sex,year,amount\n{rows}").exit_code == 0
    assert len(read_column("sex")) == 21


NAMES = ["Total Oil", "Somme", "Gesamtschule", "# of visits", "Note: blue", "Dune: Part Three"]
TITLES = ["Sales by shop, March 2026", "# exported by the till"]
FOOTERS = ["Source: the tills,,", "\nFigures are provisional"]


@pytest.mark.parametrize("seed", range(30))
def test_every_line_is_in_exactly_one_output(clean, seed):
    generator = random.Random(seed)
    rows = [
        (f"{generator.choice([*NAMES, 'shop'])} {index}", generator.randint(100, 200))
        for index in range(generator.randint(12, 40))
    ]
    rows[generator.randrange(len(rows))] = ("shop with an outlier", generator.randint(2000, 9000))
    other_lines = generator.sample(TITLES, generator.randint(0, 2))
    lines = [*other_lines, "shop,amount,status", *(f"{name},{n},ok" for name, n in rows)]
    ending = [f"Total,{sum(amount for _, amount in rows)},"] * generator.randint(0, 1)
    ending += generator.sample(FOOTERS, generator.randint(0, 2))
    output = generator.choice(["out.jsonl", "out.parquet", "out.xlsx", "out.tsv"])
    result = clean("\n".join([*lines, *ending, ""]), output=output)
    assert result.exit_code == 0, result.output

    readers = {
        "out.jsonl": lambda: pd.read_json(output, lines=True),
        "out.parquet": lambda: pd.read_parquet(output),
        "out.xlsx": lambda: pd.read_excel(output),
        "out.tsv": lambda: pd.read_csv(output, sep="\t"),
    }
    assert readers[output]().shop.tolist() == [name for name, amount in rows if amount < 1000]
    outlier, *non_data = read_quarantine()
    assert outlier["shop"] == "shop with an outlier"
    texts = [row["outlier_reasons"].partition(" is not data: ")[2] for row in non_data]
    assert texts == [line.strip() for line in [*other_lines, *ending]]


def test_non_data_lines_stay_in_an_output_that_can_hold_them(clean):
    content = f"Sales in March\n{SHOPS}Total,{SHOPS_SUM},\n"
    assert clean(content, output="out.csv").exit_code == 0
    assert Path("out.csv").read_text() == content
    assert "Total" not in Path("q.csv").read_text()


@pytest.mark.parametrize(
    "cells",
    [
        ["15/03/55", "16/03/55"],
        ["03.01.2026", "04.01.2026"],
        ["101,202", "303,404"],
        ["1,234.5", "2,345.5"],
        ["1 234", "5"],
        ["+5", "6"],
        ["-0", "1"],
        ["2026-03", "2026-04"],
        ["1", "NA", "None"],
    ],
)
@pytest.mark.parametrize("output", ["out.jsonl", "out.parquet"])
def test_an_unnamed_column_stays_text_unless_it_round_trips(clean, cells, output):
    content = format_table(cells).replace("amount,x", "amount,x,price")
    content = "".join(f"{line},1.5\n" for line in content.splitlines()).replace(
        "price,1.5", "price"
    )
    assert clean(content, output=output).exit_code == 0
    is_json = output == "out.jsonl"
    assert (read_column("x") if is_json else pq.read_table(output)["x"].to_pylist()) == cells


@pytest.mark.parametrize("seed", range(40))
def test_the_text_of_an_unnamed_column_can_be_recovered(clean, seed):
    generator = random.Random(seed)
    template = generator.choice(
        ["#", "##", "-#.##", "#.###", "#,###", "## ###", "+#", "#e#", "##/0#/##", "0#.0#.20##"]
    )

    def fill(pattern):
        return "".join(str(generator.randrange(10)) if char == "#" else char for char in pattern)

    cells = [fill(template) for _ in range(generator.randint(1, 300))]
    cells[generator.randrange(len(cells))] = fill(generator.choice([template, "#,#", "0#", "NA"]))
    assert clean(format_table(cells), output="out.parquet").exit_code == 0
    values = pq.read_table("out.parquet")["x"].to_pylist()
    # A decimal has no negative zero.
    assert [str(value).replace("-0.00", "0.00") for value in values] == [
        cell.replace("-0.00", "0.00") for cell in cells
    ]


WEIGHTS = [f"{3 + index / 1000:.3f}" for index in range(1, 1000)]
RULE_ON_X = {"outliers": [{"method": "cutoff", "columns": ["x"], "min": 0, "action": "drop"}]}


@pytest.mark.parametrize("schema", [{}, RULE_ON_X, {"columns": {"x": {"dtype": "float64"}}}])
@pytest.mark.parametrize("index", [0, 100, 999])
def test_one_decimal_comma_does_not_multiply_a_column(clean, schema, index):
    cells = [*WEIGHTS[:index], "3,4", *WEIGHTS[index:]]
    result = clean(format_table(cells), **schema)
    if schema:
        assert result.exit_code == 1
        assert f'line {index + 2}: "3,4" in column "x" is not a number' in result.stdout
    else:
        assert read_column("x") == cells


@pytest.mark.parametrize("seed", range(40))
def test_one_cell_never_changes_how_the_others_are_read(clean, seed):
    generator = random.Random(seed)
    amounts = [generator.randint(1000, 9999) for _ in range(generator.randint(5, 400))]
    days = [date(2026, 1, 2) + timedelta(days=amount % 10) for amount in amounts]
    cells, typos = generator.choice(
        [
            ([f"{amount / 1000:.3f}" for amount in amounts], ["3,4", "1.234,5", "1.234.567"]),
            ([f"{amount:,}" for amount in amounts], ["3,4", "3.4", "1,234.5", "1,234,567"]),
            ([f"{day:%d/%m/%Y}" for day in days], ["13/01/2026", "01/13/2026"]),
        ]
    )
    delimiter = generator.choice(",;\t")
    rule = {"method": "iqr", "columns": ["x"], "action": "flag", "threshold": 1e6}
    schema = {"outliers": [rule], "drop_invalid_rows": True}

    def read_values(cells):
        result = clean(format_table(cells, delimiter), **schema)
        if result.exit_code == 0:
            return read_column("x")
        assert result.exit_code == 2, result.output
        assert "--decimal" in result.stderr or "--date-order" in result.stderr
        return None

    before = read_values(cells)
    index = generator.choice([0, len(cells)])
    after = read_values([*cells[:index], generator.choice(typos), *cells[index:]])
    if before is None or after is None:
        assert after is None
    else:
        assert before in (after, after[1:], after[:-1])


def test_dates_with_an_offset_decide_their_order(clean):
    cells = [f"{day:02}/03/2026 10:00+01:00" for day in [*[2] * 300, *[20] * 30]]
    columns = {"x": {"dtype": "datetime64[ns, UTC]"}}
    assert clean(format_table(cells), columns=columns).exit_code == 0
    assert pd.Timestamp(read_column("x")[0]) == pd.Timestamp("2026-03-02 09:00Z")


def test_a_late_thousands_separator_is_not_guessed(clean):
    result = clean(format_table(["7"] * 300 + ["1,234"] * 9), columns={"x": {"dtype": "float64"}})
    assert result.exit_code == 2
    assert 'line 302: "1,234" in column "x" is ambiguous' in result.stderr


def test_a_two_digit_year_of_either_century_needs_a_setting(clean):
    content, columns = format_table(["15/03/26", "16/03/55"]), {"x": {"dtype": "date"}}
    result = clean(content, columns=columns)
    assert (result.exit_code, "line 3" in result.stderr) == (2, True)
    assert "--min-year" in result.stderr
    assert clean(content, "--min-year", 1930, columns=columns).exit_code == 0
    assert read_column("x") == ["2026-03-15", "1955-03-16"]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (format_table(["Zoë"] * 1000).encode() + b"1,Jos\xe9\n", 1002),
        (format_table(["Łódź"]).encode("cp1250"), 2),
        (format_table(["a", "b"]).encode("utf-16") + b"\x00\xd8a\x00", 4),
    ],
    ids=["mixed", "cp1250", "utf-16"],
)
def test_invalid_bytes_are_refused_with_their_line(clean, content, line):
    result = clean(content)
    assert result.exit_code == 2
    assert f"line {line} is binary, or is not UTF-" in result.stderr
    assert "--encoding" in result.stderr


def test_a_named_encoding_is_decoded(clean):
    assert clean(format_table(["Łódź"]).encode("cp1250"), "--encoding", "cp1250").exit_code == 0
    assert read_column("x") == ["Łódź"]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (r"Salt\, sand", "Salt, sand"),
        (r'"say \"hi\""', 'say "hi"'),
        (r'"a \"b\", c"', 'a "b", c'),
        ("two\\\nlines", "two\nlines"),
    ],
)
def test_backslash_escapes_need_a_setting_that_the_error_names(clean, cell, expected):
    content = f"{SHOPS}{cell},5,\\N\nC:\\\\dir,5000,ok\n"
    result = clean(content)
    assert (result.exit_code != 0, "--escape" in result.output) == (True, True)
    assert clean(content, "--escape", "\\").exit_code == 0
    assert (read_column("shop")[-1], read_column("status")[-1]) == (expected, None)
    assert clean(content, "--escape", "\\", output="out.csv").exit_code == 0
    assert Path("out.csv").read_text() == content.removesuffix("C:\\\\dir,5000,ok\n")


def test_metadata_above_a_table_without_a_header_is_not_its_header(run):
    metadata = "77\tHILL\t\t\nHILL\tDaily\t8.25\t90M\nHILL\tHourly\t8.25\t90M\n"
    rows = "".join(f"{2000 + n / 12:.2f}\t{n % 7}.5\t{n % 5}.25\t{n % 3}.5\n" for n in range(40))
    Path("in.txt").write_text(metadata + rows)
    result = run("suggest", "in.txt")
    assert (result.exit_code, "--names" in result.stderr) == (2, True)
    assert "--first-line 4" in result.stderr
    assert "40 rows" in run("scan", "in.txt", "--names", "a,b,c,d", "--first-line", 4).stdout


def test_text_with_a_comma_among_stored_numbers_stays_text(clean):
    content = '{"amount": 1, "x": 1.5}\n{"amount": 2, "x": "1,234"}\n'
    assert clean(content, source="in.jsonl", output="out.parquet").exit_code == 0
    assert pq.read_table("out.parquet")["x"].to_pylist() == ["1.5", "1,234"]


def test_sparse_numeric_columns_are_one_table(clean):
    rows = [
        f"2026-07-{day:02},Sale,{day},{day}.25,1.5,{day}" if day % 3 == 0
        else f"2026-07-{day:02},Interest,,,,{day}"
        for day in range(1, 29)
    ]  # fmt: skip
    rows[6] = "2026-07-07 (pending),Interest,,,,7"
    assert clean("\n".join(["day,type,units,price,fee,amount", *rows, ""])).exit_code == 0
    assert read_column("amount") == list(range(1, 29))


def test_a_column_of_text_is_named_as_the_cause(clean):
    result = clean(SHOPS, outliers=[{"method": "conditional", "columns": ["shop", "amount"]}])
    assert result.exit_code == 1
    assert 'column "shop" holds only text' in result.stdout
    assert "--first-line" not in result.stdout


def test_a_formula_with_a_sheet_scoped_name_is_not_broken(clean):
    workbook = write_workbook(SHOPS.replace("shop3,103", "shop3,5000"))
    summary = workbook.create_sheet("Summary")
    summary.defined_names["last"] = DefinedName("last", attr_text="Sheet!$B$21")
    summary["A1"] = "=last*2"
    workbook.save("in.xlsx")
    result = clean(None, source="in.xlsx", output="out.xlsx")
    assert (result.exit_code, "Summary!A1 would break" in result.stderr) == (2, True)


@pytest.mark.parametrize("source", ["in.csv", "in.jsonl"])
def test_an_input_that_is_rewritten_before_the_output_is_refused(clean, monkeypatch, source):
    frame = pd.read_csv(StringIO(SHOPS))
    content = SHOPS if source == "in.csv" else frame.to_json(orient="records", lines=True)
    inspect = oc.OutlierSchema.inspect

    def inspect_and_rewrite(*arguments, **options):
        result = inspect(*arguments, **options)
        status = Path(source).stat()
        Path(source).write_text(content.replace("110", "9e9"))
        os.utime(source, ns=(status.st_atime_ns, status.st_mtime_ns))
        return result

    monkeypatch.setattr(oc.OutlierSchema, "inspect", inspect_and_rewrite)
    result = clean(content, source=source, output="out.parquet")
    assert (result.exit_code, "changed during the run" in result.stderr) == (2, True)
    assert not Path("out.parquet").exists()


@pytest.mark.parametrize("where", ["hour(x) >= 9", "x + '1h' >= '2026-03-01 10:00'"])
def test_local_time_is_not_taken_in_utc_where_offsets_differ(clean, where):
    content = (
        "amount,x\n5000,2026-03-01T09:00+01:00\n5001,2026-03-01T08:00+01:00\n"
        "5002,2026-03-01T09:00+02:00\n1,2026-03-01T12:00+02:00\n"
    )
    rules = [{**DROP_AMOUNT, "where": where}]
    result = clean(content, outliers=rules)
    assert (result.exit_code, "several UTC offsets" in result.stderr) == (2, True)
    for dtype, expected in (("str", [5001, 1]), ("datetime64[ns, Europe/Berlin]", [5001, 5002, 1])):
        assert clean(content, outliers=rules, columns={"x": {"dtype": dtype}}).exit_code == 0
        assert read_column("amount") == expected
    instant = [{**DROP_AMOUNT, "where": "x >= '2026-03-01T08:00Z'"}]
    assert clean(content, outliers=instant).exit_code == 0
    assert read_column("amount") == [5001, 5002, 1]


@pytest.mark.parametrize("files", [("old.csv", "new.csv"), ("new.csv", "old.csv")])
def test_an_optional_column_is_fitted_on_the_files_that_have_it(run, files):
    columns = {"length": {"outliers": ["iqr"]}, "width": {"required": False, "outliers": ["iqr"]}}
    Path("s.yaml").write_text(json.dumps({"columns": columns}))
    pd.DataFrame({"length": range(21)}).to_csv("old.csv", index=False)
    pd.DataFrame({"length": range(21, 41), "width": [*range(100, 119), 110]}).to_csv(
        "new.csv", index=False
    )
    assert run("fit", "s.yaml", *files, "-o", "b.json").exit_code == 0
    old, new = pd.read_csv("old.csv"), pd.read_csv("new.csv")
    result = oc.load_schema("s.yaml", "b.json").inspect(new)
    for name, values in (("length", pd.concat([old, new]).length), ("width", new.width)):
        lower, upper = values.quantile([0.25, 0.75])
        expected = (lower - 1.5 * (upper - lower), upper + 1.5 * (upper - lower))
        assert result.fences(f"iqr_{name}") == pytest.approx(expected)


def test_a_backslash_before_a_quoted_cell_is_no_escaped_quote(clean):
    assert clean('path,note,amount\nC:\\dir\\,"two\nlines",5\nD:,one,6\n').exit_code == 0
    assert (read_column("path"), read_column("note")) == (
        ["C:\\dir\\", "D:"],
        ["two\nlines", "one"],
    )
