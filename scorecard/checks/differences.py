"""Where two nested values differ."""

from collections.abc import Iterator
from typing import Any


def differing(old: Any, new: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    """The path of each innermost difference, with both values. A missing key is a blank, and true is not 1."""
    prefix = f"{path}." if path else ""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from differing(old.get(key), new.get(key), f"{prefix}{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for at, pair in enumerate(zip(old, new, strict=True)):
            yield from differing(pair[0], pair[1], f"{prefix}{at}")
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield path, old, new


def is_within(path: str, outer: str) -> bool:
    """`items.0.sku` is within `items`, `items.0` and `items.sku`."""
    of_every_member = ".".join(step for step in path.split(".") if not step.isdecimal())
    return any(f"{one}.".startswith(f"{outer}.") for one in (path, of_every_member))
