"""The earlier place of `matching.answers`."""

from scorecard.matching.answers import read_answer

__all__ = ["read_answer"]
