"""Text without the Markdown, HTML and LaTeX that models put around and inside values."""

import re

ANY_MARK = re.compile(r"[*`\\<{]")
# A lone asterisk after a letter or a digit multiplies.
EMPHASIS = re.compile(r"(\*\*|`|(?<![\w*])\*)(?=[^\s`])(.{1,300}?)(?<=\S)\1")
TAG = re.compile(r"</?(?:b|i|u|em|strong|code|mark)>")
ESCAPED = re.compile(r"\\([-#%$@_.,()\[\]])|\{(,)\}")
NESTING = 3


def searched_for(value: str, text: str) -> str:
    """The text in which to look for the value. One that holds marks of its own, as code does, means them."""
    return text if ANY_MARK.search(value) else plain(text)


def plain(text: str) -> str:
    """As it reads once it is rendered: `**960**만 원` is one amount, and `12\\%` is a rate."""
    if not ANY_MARK.search(text):
        return text
    for _ in range(NESTING):
        text, found = EMPHASIS.subn(r"\2", text)
        if not found:
            break
    return ESCAPED.sub(r"\1\2", TAG.sub("", text))
