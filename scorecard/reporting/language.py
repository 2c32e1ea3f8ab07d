"""Says a sentence in the report's language. The files in `korean/` map English templates to Korean ones."""

import json
from functools import cache
from pathlib import Path
from typing import Literal

from scorecard.core.sentences import Sentence

Language = Literal["en", "ko"]


@cache
def catalogue(lang: Language) -> dict[str, str]:
    files = sorted(Path(__file__).with_name("korean").glob("*.json")) if lang == "ko" else []
    return {english: said for file in files for english, said in json.loads(file.read_bytes()).items()}


def say(text: str, lang: Language) -> str:
    """Only a `Sentence` is translated, so a user's or an agent's words stay as they are."""
    if lang == "en" or not isinstance(text, Sentence):
        return str(text)
    values = {name: say(value, lang) if isinstance(value, Sentence) else value for name, value in text.values.items()}
    return catalogue(lang).get(text.template, text.template).format(**values)
