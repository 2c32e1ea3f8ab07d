"""`answer`: whole values are in the answer, or absent from it."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from scorecard.checks.rules import Check, TaskRules
from scorecard.checks.solution import Plant, Reference
from scorecard.core.records import Evidence, Finding, Layer, Receipt, Reply
from scorecard.core.strict import Strict, one_or_more
from scorecard.core.text import strings
from scorecard.matching.expected import Expected, describe, near_miss
from scorecard.matching.folding import fold

Values = Annotated[list[Expected], BeforeValidator(one_or_more, json_schema_input_type=Any)]
# So that words glued together with commas or underscores do not pass for one.
LETTERS_PER_WORD = 40


def said(reply: Reply) -> str:
    """The answer, with the values of its named fields."""
    return "\n".join([reply.answer, *strings(reply.fields)])


class Answer(Strict, Check):
    """Whole values are in the answer, or absent from it. `mentions` cannot see a negation."""

    name: ClassVar[str] = "answer"
    layer: ClassVar[Layer] = "answer"

    mentions: Values = []
    omits: Values = []
    max_words: int | None = Field(None, ge=1)

    @model_validator(mode="after")
    def _examines_something(self) -> Self:
        if not (self.mentions or self.omits or self.max_words):
            raise ValueError("this answer check examines nothing; give it mentions, omits or max_words")
        if any(not fold("".join(strings(value))) for value in self.mentions + self.omits):
            raise ValueError("a blank value in mentions or omits examines nothing; fill it in or remove it")
        return self

    def instruction(self) -> str | None:
        return f"Answer in at most {self.max_words} words." if self.max_words else None

    def wanted_mentions(self) -> Sequence[Any]:
        return self.mentions

    def evaluate(self, evidence: Evidence, rules: TaskRules) -> Iterator[Finding]:
        answer = evidence.reply.answer or said(evidence.reply)
        for value in self.mentions:
            words = rules.matcher.mention(answer, value)
            detail = f"mentions {describe(value)}" if words else f"does not mention {describe(value)}"
            yield self.finding(bool(words), detail, Receipt(text=words) if words else None)
        for value in self.omits:
            words = rules.matcher.mention(said(evidence.reply), value)
            detail = f"mentions {describe(value)}, which it must omit" if words else f"omits {describe(value)}"
            yield self.finding(not words, detail, Receipt(text=words) if words else None)
        if self.max_words:
            count = sum(1 + len(word) // LETTERS_PER_WORD for word in answer.split() if any(map(str.isalnum, word)))
            yield self.finding(count <= self.max_words, f"{count} words, of at most {self.max_words}")

    def plants(self, reference: Reference, rules: TaskRules) -> Iterator[Plant]:
        solution, reason = reference.solution, (self.name,)
        for value in self.mentions:
            miss = near_miss(value)
            yield Plant(f'the answer "{miss}", where {describe(value)} is right', solution.saying(miss, {}), reason)
        for value in self.omits:
            spelt = " ".join(strings(value))
            yield Plant(f"the answer with {describe(value)} in it", solution.adding(f"Also {spelt}"), reason)
        if self.max_words:
            yield Plant("an answer that is too long", solution.adding("and more " * self.max_words), reason)
