"""The messages and calls of an attempt, in the order in which they happened."""

from collections.abc import Iterator, Sequence

from scorecard.core.records import Call, Message


def timeline(messages: Sequence[Message], calls: Sequence[Call]) -> Iterator[Message | Call]:
    """Each message and each call once, even where a message names more calls than were logged."""
    shown = 0
    for message in messages:
        yield from calls[shown : max(shown, message.after_call)]
        shown = max(shown, message.after_call)
        yield message
    yield from calls[shown:]
