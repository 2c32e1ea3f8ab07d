"""Compares the user whom a reference met with the one whom agents will meet."""

from collections.abc import AsyncIterator, Sequence

from scorecard.checks.rules import TaskRules
from scorecard.core.records import Evidence, Message
from scorecard.core.text import shorten
from scorecard.spec.task import Task
from scorecard.spec.user import User
from scorecard.users.scripted import SimulatedUser, scripted_user


async def user_advice(task: Task, rules: TaskRules, evidence: Evidence) -> AsyncIterator[str]:
    """Where the two differ, the reference may complete a task that no agent can."""
    if task.user:
        user, messages = scripted_user(task.user, rules.matcher), evidence.messages
        if advice := await _first_difference(user, messages) if user else _unknown_facts(task.user, messages):
            yield advice


async def _first_difference(user: SimulatedUser, messages: Sequence[Message]) -> str | None:
    for number, said in enumerate(range(2, len(messages) + 1, 2), 1):
        turn, met = await user.reply(messages[:said]), messages[said : said + 1]
        if turn and not met:
            return (
                f'the user goes on with "{shorten(turn.say, 60)}" where the reference ends; add a `say` that answers it'
            )
        if met and not (turn and turn.confirms == met[0].confirms):
            return f"the user does not answer its message {number} as its step `user` does; remove those steps"
    return None


def _unknown_facts(user: User, messages: Sequence[Message]) -> str | None:
    from scorecard.users.model import invented_facts, known_to

    for at in range(2, len(messages), 2):
        if facts := invented_facts(messages[at].content, known_to(user, messages[:at])):
            return f"a step `user` states {shorten(', '.join(facts))}, which the model user may not; add it to `knows`"
    return None
