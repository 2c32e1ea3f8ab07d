"""A table whose header has been found."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, islice
from typing import TypeVar

from scorecard.core.errors import BadInput
from scorecard.sheets.grid import MAX_ROWS, Grid, Line

T = TypeVar("T")


@dataclass(frozen=True)
class Sheet:
    grid: Grid
    header: Line
    positions: dict[str, int]
    """Where each wanted column that the table has stands in a line."""

    def lines(self) -> Iterator[Line]:
        """The lines below the header. One that is wider than the rest has had its cells shifted, and is refused."""
        width = len(self.header[1])
        named = max(index for index, heading in enumerate(self.header[1]) if heading.strip()) + 1
        first: Line | None = None
        for count, line in enumerate(dropwhile(lambda line: line[0] <= self.header[0], self.grid.lines()), 1):
            if count > MAX_ROWS:
                raise BadInput(f"{self.grid.name}: more than the limit of {MAX_ROWS:,} rows; split it")
            if any(line[1][1:]):
                first = first or line
                number, cells = max(line, first, key=lambda each: len(each[1]))
                if len(cells) > width and (len(line[1]) != len(first[1]) or "".join(cells[named:]).strip()):
                    raise BadInput(
                        f"{self.place(number)}: {len(cells)} cells under {width} headings; "
                        'put quotation marks around a value that holds the separator, such as "4,5"'
                    )
            yield line

    def row(self, line: Line) -> "SheetRow":
        number, cells = line
        texts = {name: cells[index].strip() if index < len(cells) else "" for name, index in self.positions.items()}
        return SheetRow(texts, number, cells, self)

    def row_at(self, index: int) -> "SheetRow":
        """The row at this index in `lines`. It reads the file again, so it is for messages."""
        return self.row(next(islice(self.lines(), index, None)))

    def place(self, number: int, column: str | None = None) -> str:
        row = f"{self.grid.name}, {self.grid.unit} {number}"
        if column is None:
            return row
        return (
            f'{row}, column "{self.header[1][self.positions[column]].strip() if column in self.positions else column}"'
        )


@dataclass(frozen=True)
class SheetRow:
    cells: dict[str, str]
    """The text under each wanted column that the table has, without outer spaces."""
    number: int
    line: Sequence[str] = field(repr=False)
    """Every cell, wanted or not."""
    sheet: Sheet = field(repr=False)

    def place(self, column: str | None = None) -> str:
        """The start of a message: file, row and column."""
        return self.sheet.place(self.number, column)

    def read(self, column: str, parse: Callable[[str], T]) -> T:
        """The cell's value by one of the parsers in `cells`. An absent column is a blank cell."""
        try:
            return parse(self.cells.get(column, ""))
        except ValueError as error:
            raise BadInput(f"{self.place(column)}: {error}") from None
