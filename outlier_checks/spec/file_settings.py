"""How to read a data file, for what its contents leave open."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field, field_validator

from outlier_checks.options import Options

Format = Literal["csv", "parquet", "jsonl", "excel"]
DateOrder = Literal["dmy", "mdy", "ymd"]


class FileSettings(Options):
    """Each setting is worked out from the file and the schema unless it is given."""

    format: Format | None = Field(
        None, description="The input's format; csv stands for any delimited text."
    )
    encoding: str | None = Field(
        None,
        description="The text encoding of a file that is not UTF-8, such as cp1252.",
    )
    delimiter: str | None = Field(
        None, description='The character between cells, "tab", "space", or "spaces" for runs.'
    )
    escape: Literal["\\"] | None = Field(
        None, description="A backslash, if it makes the next character of a cell literal."
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark. The other of the two then separates thousands."
    )
    date_order: DateOrder | None = Field(
        None, description="The order of day, month and year in a date such as 03/04/2026."
    )
    min_year: Annotated[int, Field(ge=1, le=9900)] | None = Field(
        None, description="The earliest year that a two-digit year can mean, such as 1930."
    )
    header_line: Annotated[int, Field(ge=0)] | None = Field(
        None, description="The line, or sheet row, that names the columns, from 1; 0 if none does."
    )
    names: list[str] | None = Field(
        None, description="The columns' names, for a file with no header or in header_line's place."
    )
    first_line: Annotated[int, Field(ge=1)] | None = Field(
        None, description="The first line, or sheet row, that is data."
    )
    last_line: int | None = Field(
        None, description="The last line, or sheet row, that is data; -1 is the file's last."
    )
    total_rows: Literal["data", "exclude"] | None = Field(
        None, description="Whether rows labelled as totals or subtotals are data, or are excluded."
    )
    short_rows: Literal["fill", "refuse"] | None = Field(
        None, description="With fill, a row may leave out its empty last cells."
    )
    sheet: str | None = Field(None, description="The name of the Excel sheet to read.")
    missing: list[str] | None = Field(None, description="More text that means a missing value.")

    @field_validator("names", mode="before")
    @classmethod
    def _split_names(cls, names: object) -> object:
        return names.split(",") if isinstance(names, str) else names

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except LookupError, ValueError:
            raise ValueError("should name a text encoding, such as cp1250 or shift_jis") from None
        return name

    @field_validator("delimiter")
    @classmethod
    def _check_delimiter(cls, written: str | None) -> str | None:
        if written in (None, "spaces"):
            return written
        character = {"tab": "\t", "\\t": "\t", "space": " "}.get(written.lower(), written)
        if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
            raise ValueError('should be one ASCII character, such as ";", or "tab"')
        return character


def how_to_set(setting: str, *values: object) -> str:
    """The end of a refusal: a setting, both as an option and as a schema key."""
    option = f"--{setting.replace('_', '-')}"
    options = " or ".join(f"{option} {value}" for value in values)
    return f'pass {options}, or set "{setting}" under "files" in the schema'
