"""The built-in importers, and how each recognises its files. A tool's reader is imported once its file has been met."""

import re
from importlib import import_module
from typing import Any, ClassVar

from scorecard.core.errors import BadInput
from scorecard.core.registry import REGISTRY
from scorecard.importers import counts_table, record_table
from scorecard.importers.base import Importer
from scorecard.importers.files import FileResults, ResultFile
from scorecard.sheets.archive import Archive, open_archive
from scorecard.sheets.sheet import TABLE_FORMATS, ZIP, NoTable, find_sheet

FORMATS = (
    f"a record table (task_id and outcome) or a counts table (completed and failed) as {TABLE_FORMATS}; "
    "or the results of tau-bench, tau2-bench, Inspect AI (.eval or .json), promptfoo (JSON) or JUnit (XML)"
)

_XML = re.compile(rb"\s*<(\?xml|!--|!DOCTYPE|testsuite)")
_INSPECT_HEADERS = ("header.json", "_journal/start.json")


class ToolImporter(Importer):
    """The base of importers whose reader is a module of `tools`."""

    reader: ClassVar[str]

    def load(self, file: ResultFile) -> FileResults:
        from scorecard.importers.tools.runs import load_runs

        return load_runs(file, self.runs(import_module(f"scorecard.importers.tools.{self.reader}"), file))

    def runs(self, reader: Any, file: ResultFile) -> Any:
        return reader.read(file.json, file)


class TauBenchImporter(ToolImporter):
    """tau-bench's list of trials."""

    reader = "tau_bench"

    def recognises(self, file: ResultFile) -> bool:
        return _rows_have(file.json_preview, "task_id", "reward", "traj")


class Tau2BenchImporter(ToolImporter):
    """tau2-bench's results, or the index of a run that is kept as a folder."""

    reader = "tau2_bench"

    def recognises(self, file: ResultFile) -> bool:
        return _has(file.json_preview, "info", "tasks") or _has(file.json_preview, "info", "simulations")


class InspectImporter(ToolImporter):
    """Inspect AI's logs, as `.eval` or as JSON."""

    reader = "inspect_ai"

    def recognises(self, file: ResultFile) -> bool:
        if ZIP.match(file.head):
            with open_archive(file.path) as archive:
                return bool(_inspect_header(archive))
        return _has(file.json_preview, "eval") and _has(file.json_preview["eval"], "model")

    def runs(self, reader: Any, file: ResultFile) -> Any:
        if ZIP.match(file.head):
            with open_archive(file.path) as archive:
                return reader.read_archive(archive, _inspect_header(archive), file)
        return super().runs(reader, file)


class PromptfooImporter(ToolImporter):
    """promptfoo's JSON output."""

    reader = "promptfoo"

    def recognises(self, file: ResultFile) -> bool:
        return _is_promptfoo(file.json_preview)


class JUnitImporter(ToolImporter):
    """JUnit XML, from any test runner."""

    reader = "junit"

    def recognises(self, file: ResultFile) -> bool:
        return bool(_XML.match(file.head)) and "testsuite" in file.text

    def runs(self, reader: Any, file: ResultFile) -> Any:
        return reader.read(file.text, file)


class TableImporter(Importer):
    """Record tables and counts tables. It takes any file, since finding a header is half of reading the table."""

    fallback = True

    def recognises(self, file: ResultFile) -> bool:
        return True

    def load(self, file: ResultFile) -> FileResults:
        file.release()
        try:
            sheet = find_sheet(file.path, record_table.SHAPE, counts_table.SHAPE)
        except NoTable as error:
            raise BadInput(*error.problems, f"{file.path}: in no known format; give {FORMATS}") from None
        read = record_table.read if {"task_id", "outcome"} <= sheet.positions.keys() else counts_table.read
        return read(file, sheet)


def _has(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)


def _rows_have(value: Any, *keys: str) -> bool:
    return isinstance(value, list) and any(_has(row, *keys) for row in value[:10])


def _is_promptfoo(document: Any) -> bool:
    if _has(document, "results"):
        return _has(document, "stats", "version") or _is_promptfoo(document["results"])
    return _rows_have(document, "provider", "prompt", "success")


def _inspect_header(archive: Archive) -> str | None:
    return next((name for name in _INSPECT_HEADERS if name in archive.members), None)


REGISTRY.add("importer", "tau-bench", TauBenchImporter)
REGISTRY.add("importer", "tau2-bench", Tau2BenchImporter)
REGISTRY.add("importer", "inspect", InspectImporter)
REGISTRY.add("importer", "promptfoo", PromptfooImporter)
REGISTRY.add("importer", "junit", JUnitImporter)
REGISTRY.add("importer", "table", TableImporter)
