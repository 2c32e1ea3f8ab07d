"""JSON: the document that `judge --json` prints, and under `trials` each trial's card on a line of its own."""

from scorecard.reporting.content import ReportContent


def render(content: ReportContent) -> str:
    opening = content.scorecard.model_dump_json(indent=2).removesuffix("\n}")
    cards = ",".join(f"\n    {card.model_dump_json()}" for card in content.cards)
    return f'{opening},\n  "trials": [{cards}\n  ]\n}}\n'
