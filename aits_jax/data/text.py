"""Text tables as people save them: any common separator, comments, titles, decimal commas."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from aits_jax.data.columns import Context
from aits_jax.data.labels import OURS, unescaped
from aits_jax.data.names import Chosen, is_usual, match_names, needed_names, recognise
from aits_jax.data.table import LINE
from aits_jax.data.written import DATE, SPREADSHEET_ERROR
from aits_jax.errors import InputError

NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eEdD][-+]?\d+)?|nan|inf", re.IGNORECASE)
COMMENT = "#%!\\"
SPACES = " "  # stands for any run of white space
LINES_SEARCHED = 500
PIECE_CHARACTERS = 2**24
LONGEST_LINE = 2**20


class Layout(NamedTuple):
    separator: str
    names: list[str]  # positions from 1, if there is no header
    first_row: int
    has_header: bool = True


def text_pieces(
    file: TextIO, title: str, chosen: Chosen, keep: Sequence[str], start: int
) -> Iterator[tuple[int, pa.Table, Chosen, Context]]:
    """From the piece numbered `start`: each one's number, its cells as text, and what they are."""
    layout, above, index = None, 0, 0
    while (text := file.read(PIECE_CHARACTERS) + file.readline(LONGEST_LINE)) or not index:
        text = text.replace("\N{NO-BREAK SPACE}", " ")
        if layout is None:
            lines = text.split("\n", LINES_SEARCHED)[:LINES_SEARCHED]
            layout = _find_layout(lines, chosen)
            context = Context("\n".join([title, *lines[: layout.first_row]]), layout.separator)
            if not layout.has_header:
                chosen = _by_position(layout.names, chosen, context.header)
            needed = needed_names(layout.names, chosen, context.header, keep)
        if index >= start:
            yield index, _parse(text, above, layout, chosen, needed), chosen, context
        above, index = above + text.count("\n"), index + 1


def _parse(text: str, above: int, layout: Layout, chosen: Chosen, needed: list[str]) -> pa.Table:
    """The `needed` columns. The file has `above` lines before this text."""
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    numbers = _data_lines(lines, above, layout, chosen)
    # AAVSO writes a quote within a cell as \", which a Windows path has only at the cell's end.
    has_escapes = "\\" in text and bool(re.search(r'\\"[^,;|\t\n]', text))
    cells, numbers = _split(lines.take(numbers), numbers + above + 1, layout, has_escapes)
    columns = {LINE: numbers}
    for name in needed:
        if layout.names.count(name) == 1:
            column = pc.utf8_trim_whitespace(cells[name]).combine_chunks()
            columns[name] = unescaped(column) if OURS in layout.names else _lists_if_any(column)
        elif name in match_names(layout.names, chosen).values():
            raise InputError(f"several columns are called {name!r}")
    return pa.table(columns)


def _lists_if_any(column: pa.Array) -> pa.Array:
    """Gaia's bulk files hold a whole curve in each cell, as "[15.1,15.3]"."""
    first = column[0].as_py() if len(column) else ""
    if not (first.endswith("]") and re.match(r"(?i)\[([-\d]|nan|null|true|false|\])", first)):
        return column
    inner = pc.utf8_trim(column, "[] ")
    return pc.split_pattern_regex(pc.if_else(pc.equal(inner, ""), None, inner), r"\s*,\s*")


def _data_lines(lines: pa.Array, above: int, layout: Layout, chosen: Chosen) -> np.ndarray:
    """The positions of the lines below the header that are neither blank nor comments."""

    def matching(pattern: str) -> np.ndarray:
        return pc.match_substring_regex(lines, pattern).to_numpy(zero_copy_only=False)

    below = above + np.arange(len(lines)) >= layout.first_row
    for line in range(layout.first_row, layout.first_row + 2) if not above else ():
        # VizieR puts a row of units and one of dashes under the header.
        text = "".join(lines[line : line + 1].to_pylist())
        ends_a_cell = text.count('"') % 2 == 1  # one that began on the line above
        below[line : line + 1] &= ends_a_cell or any(map(str.isdigit, text))
    comments = below & matching(r"^\s*#")
    if comments.any():
        comments &= ~matching(f"(?i)^{SPREADSHEET_ERROR}")
        if is_usual("id", layout.names[0]) or layout.names[0] == chosen.get("id"):
            for line in np.flatnonzero(comments & matching(r"^#[^\s#].*\d\s*$"))[:1]:
                raise InputError(
                    f"line {above + line + 1} could be a comment or an id that starts with #. Put "
                    "a space after the # of a comment, or quotes around an id"
                )
    return np.flatnonzero(below & ~comments & ~matching(r'^[\s,;"]*$'))


def _fields(line: str, separator: str) -> list[str]:
    line = " ".join(re.sub(r"\s+#.*", "", line.strip()).split()) if separator == SPACES else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]


def _separator(line: str) -> str:
    unquoted = re.sub(r'"[^"]*"', "x", line.strip())
    for separator in ";|\t":
        if separator in unquoted:
            return (
                SPACES
                if re.search(r"\t\t|\d +[-\d]", unquoted) and _all_numbers(line)
                else separator
            )
    decimal_commas = re.fullmatch(r"(-?\d+(,\d+)? +)+-?\d+(,\d+)?", unquoted)
    return "," if "," in unquoted and not decimal_commas else SPACES


def _all_numbers(line: str) -> bool:
    return all(NUMBER.fullmatch(cell) for cell in line.split())


def _find_layout(lines: list[str], chosen: Chosen) -> Layout:
    """The first row of numbers, and the last line above it that can be its header."""
    for first, line in enumerate(lines):
        separator = _separator(line)
        cells = _fields(line, separator)
        numeric = sum(bool(NUMBER.fullmatch(c) or re.match(DATE, c)) for c in cells)
        is_numbering = line.startswith(("#,", "#;"))  # AAVSO's first column is called #
        if line.lstrip()[:1] in COMMENT and not is_numbering:
            continue
        if any(is_usual("time", cell) or cell == chosen.get("time") for cell in cells if cell):
            if numeric == 0 and _names_a_value(cells, chosen):
                return Layout(
                    _row_separator(lines[first + 1 :], separator, cells), cells, first + 1
                )
        elif (
            numeric >= 2 and not is_numbering and (separator != SPACES or 2 * numeric >= len(cells))
        ):
            break
    else:
        raise InputError("found no table: no header with a time and a value, and no row of numbers")
    for line in reversed(lines[:first]):
        bare = line.strip().lstrip(COMMENT)
        names = _fields(bare, separator if separator in bare else SPACES)
        if len(names) == len(cells) and not any(NUMBER.fullmatch(name) for name in names):
            commented = line.lstrip()[:1] in COMMENT
            if not commented or any(is_usual("time", n) or n in chosen.values() for n in names):
                return Layout(separator, names, first)
    return Layout(separator, [str(k + 1) for k in range(len(cells))], first, has_header=False)


def _row_separator(below: list[str], separator: str, names: list[str]) -> str:
    """ZTF's forced photometry has commas in its header and spaces in its rows."""
    row = next((line for line in below if line.strip()[:1] not in COMMENT), "")
    counts = [len(_fields(row, each)) for each in (separator, SPACES)]
    return SPACES if 2 * counts[0] <= len(names) == counts[1] else separator


def _names_a_value(cells: list[str], chosen: Chosen) -> bool:
    return any(is_usual("mag", cell) or cell == chosen.get("mag") for cell in cells)


def _split(
    rows: pa.Array, numbers: np.ndarray, layout: Layout, has_escapes: bool
) -> tuple[pa.Table, np.ndarray]:
    """Every cell as text, and each row's line number."""
    separator, names = layout.separator, layout.names
    if separator == SPACES:
        if pc.any(pc.match_substring(rows, "#")).as_py():  # much quicker than the pattern
            rows = pc.replace_substring_regex(rows, r"\s+#.*", "")
        rows = pc.replace_substring_regex(pc.utf8_trim_whitespace(rows), r"\s\s+|\t", SPACES)
    if not len(rows):
        return pa.table([pa.array([], pa.string())] * len(names), names=names), numbers
    joined = pc.binary_join(pa.LargeListArray.from_arrays([0, len(rows)], rows), _large("\n"))
    wrong: list[pyarrow.csv.InvalidRow] = []

    def note(row: pyarrow.csv.InvalidRow) -> str:
        wrong.append(row)
        return "error"

    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(
                pc.binary_join_element_wise(joined, _large(""), _large("\n"))[0].as_buffer()
            ),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=separator, escape_char=has_escapes and "\\", invalid_row_handler=note
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not wrong:
            raise InputError(str(error)) from None
        raise InputError(
            f"line {numbers[wrong[0].number - 1]} has {wrong[0].actual_columns} fields where the "
            f"table has {len(names)}: {wrong[0].text[:80]!r}"
        ) from None
    # Files joined end to end repeat their header.
    repeated = pc.and_(pc.equal(cells[0], names[0]), pc.equal(cells[-1], names[-1]))
    kept = ~repeated.to_numpy() | (not layout.has_header)
    return cells.filter(kept), numbers[: len(kept)][kept]


def _large(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def _by_position(positions: list[str], chosen: Chosen, header: str) -> Chosen:
    """Without a header, two or three columns are time, value and error; more are ambiguous."""
    if not {"time", "mag"} <= chosen.keys():
        if len(positions) > 3 and not recognise(positions, header).has_more_columns:
            raise InputError(
                f"there are {len(positions)} columns and no header. Name them by position: "
                "--column time=1 --column mag=2 --column magerr=3, or in Python "
                "columns={'time': 1, 'mag': 2, 'magerr': 3}"
            )
        return dict(zip(("time", "mag", "magerr"), positions, strict=False)) | dict(chosen)
    return dict(chosen)
