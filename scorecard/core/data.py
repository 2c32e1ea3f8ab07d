"""JSON data: taking it from an agent within limits, and its digest."""

import hashlib
import json
import math
from typing import Any

from pydantic_core import from_json, to_jsonable_python

MAX_DEPTH = 32


def parse_json(text: str | bytes) -> Any:
    """Data that can be stored and read again, or else ValueError."""
    return checked(from_json(text, allow_inf_nan=False))


def checked(data: Any, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError(f"nested more than {MAX_DEPTH} levels deep")
    if isinstance(data, float) and not math.isfinite(data):
        raise ValueError("a number is out of range")
    for member in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
        checked(member, depth + 1)
    return data


def digest(data: Any) -> str:
    """SHA-256 of the data, whatever the order of its keys."""
    canonical = json.dumps(to_jsonable_python(data), sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()
