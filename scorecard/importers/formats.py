"""Recognising a file of results by its content. A tool's reader is imported only once its file has been met."""

import re
from collections.abc import Callable
from importlib import import_module
from typing import Any

from scorecard.core.errors import BadInput
from scorecard.core.files import parse_json_file, read_text
from scorecard.importers import counts_table, record_table
from scorecard.importers.part import Part, Request
from scorecard.sheets.archive import open_archive
from scorecard.sheets.formats import JSON, TABLE_FORMATS, ZIP, signature
from scorecard.sheets.header import NoTable, find_sheet
from scorecard.sheets.json_rows import MAX_JSON, is_json_lines

FORMATS = (
    f"a record table (task_id and outcome) or a counts table (completed and failed) as {TABLE_FORMATS}; "
    "or the results of tau-bench, tau2-bench, Inspect AI (.eval or .json), promptfoo (JSON) or JUnit (XML)"
)

_XML = re.compile(rb"\s*<(\?xml|!--|!DOCTYPE|testsuite)")
_INSPECT_HEADERS = ("header.json", "_journal/start.json")


def _has(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)


def _rows_have(value: Any, *keys: str) -> bool:
    return isinstance(value, list) and any(_has(row, *keys) for row in value[:10])


def _is_promptfoo(document: Any) -> bool:
    if _has(document, "results"):
        return _has(document, "stats", "version") or _is_promptfoo(document["results"])
    return _rows_have(document, "provider", "prompt", "success")


_JSON_TOOLS: dict[str, Callable[[Any], bool]] = {
    "tau_bench": lambda document: _rows_have(document, "task_id", "reward", "traj"),
    "tau2_bench": lambda document: _has(document, "info", "tasks") or _has(document, "info", "simulations"),
    "inspect_ai": lambda document: _has(document, "eval") and _has(document["eval"], "model"),
    "promptfoo": _is_promptfoo,
}


def read_file(request: Request) -> Part:
    start = signature(request.path)
    for pattern, read in ((ZIP, _read_zip), (JSON, _read_json), (_XML, _read_xml)):
        if pattern.match(start) and (part := read(request)):
            return part
    return _read_table(request)


def _read_tool(module: str, document: object, request: Request) -> Part:
    from scorecard.importers.tools.runs import tool_part

    return tool_part(request, import_module(f"scorecard.importers.tools.{module}").read(document, request))


def _read_zip(request: Request) -> Part | None:
    with open_archive(request.path) as archive:
        header = next((name for name in _INSPECT_HEADERS if name in archive.members), None)
        return _read_tool("inspect_zip", (archive, header), request) if header else None


def _read_json(request: Request) -> Part | None:
    path, text = request.path, read_text(request.path, MAX_JSON)
    in_lines = is_json_lines(text)
    document = [parse_json_file(text.lstrip().partition("\n")[0], path)] if in_lines else parse_json_file(text, path)
    module = next((module for module, fits in _JSON_TOOLS.items() if fits(document)), None)
    if module and in_lines:
        document = [
            parse_json_file(line, path, number) for number, line in enumerate(text.split("\n"), 1) if line.strip()
        ]
    return _read_tool(module, document, request) if module else None


def _read_xml(request: Request) -> Part | None:
    text = read_text(request.path, MAX_JSON)
    return _read_tool("junit", text, request) if "testsuite" in text else None


def _read_table(request: Request) -> Part:
    try:
        sheet = find_sheet(request.path, record_table.SHAPE, counts_table.SHAPE)
    except NoTable as error:
        raise BadInput(*error.problems, f"{request.path}: in no known format; give {FORMATS}") from None
    read = record_table.read if {"task_id", "outcome"} <= sheet.positions.keys() else counts_table.read
    return read(request, sheet)
