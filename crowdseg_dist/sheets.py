"""The one reader of CSV files that people make: manifests, labels and audit sheets.

It takes what spreadsheets and editors do to a file: a byte-order mark, any line ending, commas,
semicolons or tabs, blank rows, a title above the header, and another letter case.
"""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from crowdseg_dist.errors import UsageError
from crowdseg_dist.spelling import closest

_DELIMITERS = ",;\t|"
_HEADER_WITHIN_ROWS = 50
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


@dataclass(frozen=True, slots=True)
class Row:
    file: str
    line: int  # from 1, as an editor shows it
    cells: Mapping[str, str]  # as typed, by the caller's name for the column

    def __getitem__(self, column: str) -> str:
        """The cell without spaces round it; empty if the row or the sheet lacks it."""
        return self.cells.get(column, "").strip()

    def text(self, column: str) -> str:
        """A cell that must be filled in."""
        if not (text := self[column]):
            raise self.error(f"{column} is empty")
        return text

    def number(self, column: str) -> float:
        """A finite number, with a decimal point or a decimal comma."""
        text = self.text(column).replace("\N{MINUS SIGN}", "-")
        if "," in text and _GROUPED.fullmatch(text):
            raise self.error(
                f"{column} {text!r} could be {text.replace(',', '')} or {text.replace(',', '.')}: "
                "write one of those"
            )
        plain = text.replace(",", ".")
        if not _NUMBER.fullmatch(plain) or not math.isfinite(value := float(plain)):
            raise self.error(f"{column} should be a plain number, not {text!r:.60}")
        return value

    def integer(self, column: str) -> int:
        text = self[column]
        if _GROUPED.fullmatch(text):  # 1.000 is one in some countries, a thousand in others
            raise self.error(f"{column} {text!r} is ambiguous: write it with digits alone")
        value = self.number(column)
        if not value.is_integer() or abs(value) > 2**53:
            raise self.error(f"{column} should be a whole number, not {text!r:.60}")
        return int(value)

    def error(self, cause: str) -> UsageError:
        return UsageError(f"{self.file}, line {self.line}: {cause}")


def read_sheet(
    data: bytes,
    file: str,
    columns: Sequence[str],
    optional: Sequence[str] = (),
    *,
    aliases: Mapping[str, str] | None = None,
    headerless: bool = False,
) -> Iterator[Row]:
    """The filled rows of a sheet whose header has `columns`, in any order. Others are ignored.

    `aliases` maps other titles to the names of columns. With `headerless`, a sheet without the
    header is read by position, `columns` and then `optional`, from its first row of numbers.
    """
    names = {column_name(name): name for name in (*columns, *optional)}
    names |= {column_name(title): name for title, name in (aliases or {}).items()}
    delimiter, header, first_line, places = _find_header(data, file, columns, names) or (
        _find_numbers(data, file, columns, optional) if headerless else _refuse(data, file, columns)
    )
    for line, cells in _records(data, file, delimiter):
        if line >= first_line and cells != header and not _is_comment(cells):
            row = Row(file, line, {name: cells[at] for name, at in places if at < len(cells)})
            if header and any(cell.strip() for cell in cells[len(header) :]):
                raise row.error(
                    f"there are more cells than the header has: put quotes round a value "
                    f"that holds {delimiter!r}"
                )
            yield row


def column_name(title: str) -> str:
    """A column's title without the case, spaces and punctuation that people vary."""
    return re.sub(r"[\W_]+", "", title.casefold())


def as_text_cell(text: str) -> str:
    """Users' text for a CSV cell, marked so that a spreadsheet does not run it as a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def from_text_cell(cell: str) -> str:
    """Undo `as_text_cell`."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


class _Layout(NamedTuple):
    delimiter: str
    header: list[str] | None
    first_line: int  # of the data
    places: list[tuple[str, int]]  # of each column, in a row


def _find_header(
    data: bytes, file: str, columns: Sequence[str], names: Mapping[str, str]
) -> _Layout | None:
    for delimiter, line, cells in _first_records(data, file, _DELIMITERS):
        titles = [names.get(column_name(cell)) for cell in cells]
        if set(columns) <= set(titles):
            places = [(name, at) for at, name in enumerate(titles) if name]
            for name, _ in places:
                if titles.count(name) > 1:
                    raise UsageError(f"{file}, line {line}: there are two {name} columns")
            return _Layout(delimiter, cells, line + 1, places)
    return None


def _find_numbers(
    data: bytes, file: str, columns: Sequence[str], optional: Sequence[str]
) -> _Layout:
    # Commas come last, as they may be decimal commas between other delimiters. The earliest row
    # wins, and one mistyped cell does not turn a row into a title.
    found = [
        (line, delimiter)
        for delimiter, line, cells in _first_records(data, file, ";\t| ,")
        if len(cells) >= len(columns)
        and 2 * sum(map(_is_number, cells[: len(columns)])) > len(columns)
    ]
    if not found:
        raise UsageError(f"{file} has no rows of {', '.join(columns)}")
    line, delimiter = min(found, key=lambda candidate: candidate[0])
    places = [(name, at) for at, name in enumerate((*columns, *optional))]
    return _Layout(delimiter, None, line, places)


def _refuse(data: bytes, file: str, columns: Sequence[str]) -> _Layout:
    def lacking(cells: list[str]) -> list[str]:
        return [name for name in columns if column_name(name) not in map(column_name, cells)]

    rows = [(line, cells) for _, line, cells in _first_records(data, file, _DELIMITERS)]
    if not rows:
        raise UsageError(f"{file} is empty")
    line, cells = min(rows, key=lambda row: len(lacking(row[1])))
    missing = lacking(cells)
    if len(missing) == len(columns):
        raise UsageError(f"{file} needs a header row with the columns {', '.join(columns)}")
    near = closest(missing[0], (cell.strip() for cell in cells))
    advice = f": should {near!r} be {missing[0]!r}?" if near else ""
    raise UsageError(f"{file}, line {line}: the header has no {missing[0]} column{advice}")


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip().replace(",", ".")) is not None


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not any(cell.strip() for cell in cells[1:])


def _first_records(data: bytes, file: str, delimiters: str) -> Iterator[tuple[str, int, list[str]]]:
    for delimiter in delimiters:
        records = _records(data, file, delimiter, strict=False)
        for line, cells in islice(records, _HEADER_WITHIN_ROWS):
            yield delimiter, line, cells


def _records(
    data: bytes, file: str, delimiter: str, *, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Rows that are not blank, each with the line that it ends on."""
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise UsageError(f"{file} is a workbook: save it as CSV (UTF-8)")
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
    unpaired_quote = strict and data.count(b'"') % 2
    line = 0
    try:
        for cells in reader:
            if unpaired_quote and reader.line_num > line + 1:  # it would swallow the next rows
                raise csv.Error("a quote is opened and never closed")
            line = reader.line_num
            if "".join(cells).strip():
                yield line, cells
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text: save it as CSV (UTF-8)") from None
    except csv.Error as error:
        if strict:
            raise UsageError(f"{file}, line {line + 1}: {error}") from None
