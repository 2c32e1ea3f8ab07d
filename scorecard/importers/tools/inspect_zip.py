"""Inspect AI's `.eval` logs: a zip with the header and each sample as JSON. Samples are read one at a time."""

import re
from typing import TypeVar

from scorecard.core.files import MIB, parse_json_file
from scorecard.importers.part import Request
from scorecard.importers.tools.document import shaped
from scorecard.importers.tools.inspect_ai import TOOL, Log, Sample, run_of
from scorecard.importers.tools.runs import Run
from scorecard.sheets.archive import Archive

T = TypeVar("T")

MAX_UNPACKED = 8192 * MIB
_SAMPLE = re.compile(r"samples/.*_epoch_\d+(/sample)?\.json", re.DOTALL)


def read(document: tuple[Archive, str], request: Request) -> list[Run]:
    archive, header = document
    archive.refuse_above(MAX_UNPACKED)
    log = _member(Log, archive, header)
    log.samples = [_slim(_member(Sample, archive, name)) for name in archive.members if _SAMPLE.fullmatch(name)]
    return [run_of(log, request)]


def _member(shape: type[T], archive: Archive, name: str) -> T:
    where = f"{archive.path}, {name}"
    return shaped(shape, parse_json_file(archive.read(name).decode(), where), where, TOOL)


def _slim(sample: Sample) -> Sample:
    """Prompts and tool replies are most of a log, and nothing reads them."""
    for message in sample.messages:
        if message.role != "assistant":
            message.content = None
    return sample
