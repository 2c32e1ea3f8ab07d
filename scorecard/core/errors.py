"""The one error that is the user's to mend."""

from collections.abc import Iterable


class BadInput(Exception):
    """Input that cannot be used. Each problem says where it is, what is wrong and what to do about it."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest known one, or else the list of them."""
    from difflib import get_close_matches

    choices = list(known)
    if nearest := get_close_matches(word, choices, n=1, cutoff=0.7):
        return f'did you mean "{nearest[0]}"?'
    if not choices:
        return "there are none to choose from"
    return f"use one of: {', '.join(choices[:30])}{', …' if len(choices) > 30 else ''}"
