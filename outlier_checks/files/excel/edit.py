"""Remove rows from a workbook, or refuse if saving it would lose or corrupt anything else."""

from __future__ import annotations

import re
import warnings
from bisect import bisect_left, bisect_right
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import openpyxl
from openpyxl.worksheet.cell_range import CellRange

from outlier_checks.files.excel.values import UnfitError, put

_LOST_PARTS = {
    "xl/charts/": "charts",
    "xl/drawings/drawing": "pictures or shapes",
    "xl/pivotTables/": "pivot tables",
    "xl/vbaProject": "macros",
    "xl/threadedComments/": "threaded comments",
    "xl/embeddings/": "embedded objects",
    "xl/richData/": "pictures in cells",
    "xl/connections": "data connections",
}


def open_for_editing(data: bytes, sheet: str, *, rows_move: bool) -> Any:
    with ZipFile(BytesIO(data)) as archive:
        for part in archive.infolist():
            for prefix, what in _LOST_PARTS.items():
                # Some programs save an empty drawing for every sheet.
                is_empty = "drawings" in prefix and b"Anchor" not in archive.read(part)
                if part.filename.startswith(prefix) and not is_empty:
                    raise UnfitError(f"the workbook's {what} would be lost")
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        warnings.filterwarnings("ignore", "Workbook contains no (default )?style")
        try:
            workbook = openpyxl.load_workbook(BytesIO(data), rich_text=True)
        except UserWarning as warning:
            raise UnfitError(f"part of the workbook would be lost ({warning})") from warning
    # A formula reaches the table by the sheet's name or by a defined name.
    names = [sheet.replace("'", "''"), *workbook.defined_names]
    names += [name for each in workbook.worksheets for name in each.defined_names]
    reference = re.compile("|".join(map(re.escape, names)), re.IGNORECASE)
    for each in workbook.worksheets:
        for cell in _cells(each):
            if cell.data_type == "f":
                formula = str(getattr(cell.value, "text", cell.value))
                if each.title == sheet or (rows_move and reference.search(formula)):
                    raise UnfitError(f"the formula in {each.title}!{cell.coordinate} would break")
            elif isinstance(cell.value, float):
                put(cell, cell.value)
    return workbook


def remove_rows(sheet: Any, removed: list[int]) -> None:
    """Close up the sheet, in one pass; `removed` is ascending."""
    if not removed:
        return
    for merged in sheet.merged_cells.ranges:
        if merged.max_row >= removed[0]:
            raise UnfitError(f"the merged cells {merged.coord} would break")
    # The sheet's own methods visit every cell of its rectangle, however sparse it is.
    gone_rows = set(removed)
    cells = [cell for cell in _cells(sheet) if cell.row not in gone_rows]
    for cell in cells:
        cell.row -= bisect_left(removed, cell.row)
    sheet._cells = {(cell.row, cell.column): cell for cell in cells}

    dimensions = dict(sheet.row_dimensions)
    sheet.row_dimensions.clear()
    for row in dimensions.keys() - gone_rows:
        dimensions[row].index = row - bisect_left(removed, row)
        sheet.row_dimensions[dimensions[row].index] = dimensions[row]
    for cell in _cells(sheet):
        if cell.hyperlink:
            cell.hyperlink.ref = cell.coordinate
    tables = list(sheet.tables.values())
    for area in [sheet.auto_filter, *tables, *(table.autoFilter for table in tables)]:
        if area is not None and area.ref:
            box = CellRange(area.ref)
            top = box.min_row - bisect_left(removed, box.min_row)
            # Excel wants a table to have a row below its header.
            bottom = max(box.max_row - bisect_right(removed, box.max_row), top + 1)
            area.ref = CellRange(None, box.min_col, top, box.max_col, bottom).coord


def _cells(sheet: Any) -> list[Any]:
    # The public iterators create every cell of the rectangle, however sparse the sheet.
    return list(sheet._cells.values())
