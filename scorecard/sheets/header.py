"""Finding a table by its headings: below any title, under any separator, on any worksheet."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from scorecard.core.errors import BadInput
from scorecard.sheets.cells import shortened
from scorecard.sheets.formats import TABLE_FORMATS, open_grids
from scorecard.sheets.grid import Grid, Line
from scorecard.sheets.headings import word_key
from scorecard.sheets.sheet import Sheet, SheetRow

MAX_TITLE_ROWS = 100
MAX_COLUMNS = 16_384

Columns = Mapping[str, Sequence[str]]
"""Each wanted name, with its other headings. Where a table has several of them, the name wins, then the earlier."""


class NoTable(BadInput):
    """No row of the file looks like the header that is wanted."""


def read_sheet(path: Path, columns: Columns, required: Collection[str]) -> list[SheetRow]:
    """The rows of a small table, less those that are empty."""
    sheet = find_sheet(path, (columns, required))
    return [row for row in map(sheet.row, sheet.lines()) if "".join(row.line).strip()]


def find_sheet(path: Path, *shapes: tuple[Columns, Collection[str]]) -> Sheet:
    """The file's one table of the first shape that it has. A shape is the wanted columns and the required ones."""
    faults: list[BadInput] = []
    tops = [(grid, list(_top(grid, faults))) for grid in open_grids(path)]
    near: list[tuple[Sheet, list[str]]] = []
    for columns, required in shapes:
        keys = {name: [word_key(heading) for heading in (name, *others)] for name, others in columns.items()}
        found = [sheet for grid, top in tops for line in top if (sheet := _match(grid, line, keys)).positions]
        if whole := [sheet for sheet in found if set(required) <= sheet.positions.keys()]:
            return _refuse_twins(_only(path, whole))
        near += [(sheet, [name for name in required if name not in sheet.positions]) for sheet in found]
    if near:
        raise _missing(*max(near, key=lambda each: (len(each[0].positions), -len(each[1]))))
    if faults and len(faults) == len(tops):
        raise NoTable(*faults[0].problems)
    wanted = " and ".join(shapes[0][1] or shapes[0][0])
    raise NoTable(f"{path}: no table with the headings {wanted} was found; head its columns so, in {TABLE_FORMATS}")


def _top(grid: Grid, faults: list[BadInput]) -> Iterator[Line]:
    """The lines that could be the header. Under the wrong separator, text may not split at all."""
    try:
        for number, cells in islice(grid.lines(), MAX_TITLE_ROWS):
            if len(cells) > MAX_COLUMNS:
                raise BadInput(f"{grid.name}: more than the limit of {MAX_COLUMNS:,} columns; remove some")
            yield number, cells
            if number == 0:
                return
    except BadInput as fault:
        faults.append(fault)


def _match(grid: Grid, line: Line, keys: Mapping[str, Sequence[str]]) -> Sheet:
    places = {word_key(cell[:200]): index for index, cell in enumerate(line[1])}
    present = {name: [places[key] for key in wanted if key in places] for name, wanted in keys.items()}
    return Sheet(grid, line, {name: indexes[0] for name, indexes in present.items() if indexes})


def _only(path: Path, found: list[Sheet]) -> Sheet:
    """One known word may be part of a title, so a row with more is preferred; after that, the topmost."""
    found = [sheet for sheet in found if len(sheet.positions) > 1] or found
    if len(names := dict.fromkeys(sheet.grid.name.removeprefix(f"{path}, ") for sheet in found)) > 1:
        raise BadInput(f"{path}: {' and '.join(names)} each hold such a table; keep one, or save each as its own file")
    return min(found, key=lambda sheet: (sheet.header[0], -len(sheet.positions), -len(sheet.header[1])))


def _refuse_twins(sheet: Sheet) -> Sheet:
    number, cells = sheet.header
    keys = [word_key(cell) for cell in cells]
    for name, index in sheet.positions.items():
        if keys.count(keys[index]) > 1:
            raise BadInput(f"{sheet.place(number, name)}: two columns have this heading; remove or rename one")
    return sheet


def _missing(sheet: Sheet, names: list[str]) -> BadInput:
    number, cells = sheet.header
    seen = ", ".join(shortened(cell) for cell in cells[:30] if cell.strip())
    kind = NoTable if len(sheet.positions) < 2 else BadInput
    return kind(
        f"{sheet.place(number) if number else sheet.grid.name}: no column is headed {' or '.join(names)}; "
        f"add it, or rename one of: {seen}"
    )
