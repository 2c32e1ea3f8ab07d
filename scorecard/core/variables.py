"""${NAME} in what the lead writes. Credentials come from the environment, and only the name is ever sealed."""

import os
import re
from collections.abc import Mapping, Sequence
from urllib.parse import unquote

from scorecard.core.errors import BadInput
from scorecard.core.text import strings

SHELL = ["sh", "-c"]
VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# A whole part of a name. Some are run together with the word before them, as in PGPASSWORD and APIKEY.
CREDENTIAL_PART = re.compile(
    r"(?!(?:MON|DON|TUR|HOC|JOC|HOT|WHIS|TURN)KEYS?$)[A-Z]*(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL)S?"
    r"|(?:DB|PG|SSH|SMTP)?(?:PASS|PWD)|O?AUTH|AUTHORIZATION|BEARER|COOKIES?|CREDS|PASSCODE|PAT"
)
URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^@\s]+)@")
URL_PARAMETER = re.compile(r"[?&]([\w.-]+)=([^&#\s]+)")


def names_a_credential(name: str) -> bool:
    """As GITHUB_TOKEN and x-api-key do, and GIT_AUTHOR_EMAIL and the shell's PWD do not."""
    return name != "PWD" and any(CREDENTIAL_PART.fullmatch(part.upper()) for part in NAME_PART.findall(name))


def keys_in(values: Mapping[str, str]) -> list[str]:
    """Those whose names say that they are credentials, and the passwords and keys inside URLs."""
    urls = [value for value in values.values() if "://" in value]
    inside = [password for url in urls for password in URL_PASSWORD.findall(url)]
    inside += [value for url in urls for name, value in URL_PARAMETER.findall(url) if names_a_credential(name)]
    return [*(value for name, value in values.items() if names_a_credential(name)), *inside, *map(unquote, inside)]


def variables_in(data: object) -> list[str]:
    return [name for text in strings(data) for name in VARIABLE.findall(text)]


def expand(text: str, env: Mapping[str, str] = os.environ) -> str:
    if unset := [name for name in VARIABLE.findall(text) if name not in env]:
        raise BadInput(*(f"the environment variable {name} is not set; export it first" for name in unset))
    return VARIABLE.sub(lambda match: env[match[1]], text)


def expand_program(argv: Sequence[str], env: Mapping[str, str]) -> list[str]:
    """A line for the shell is left to the shell, so that a value is never read as code."""
    return list(argv) if argv[:2] == SHELL else [expand(word, env) for word in argv]


WRITTEN_PASSWORD = re.compile(r"://[^/:@\s]*:(?!\$\{)[^@/\s]+@|[?&]password=(?!\$\{)")
CREDENTIAL_SETTING = re.compile(r"authorization|api.?key|token|secret|passw|cookie", re.IGNORECASE)
FROM_THE_ENVIRONMENT = "would be sealed into the ledger; write ${NAME}, and set that variable"


def without_password(url: str) -> str:
    """Validates a URL that will be sealed."""
    if WRITTEN_PASSWORD.search(url):
        raise ValueError(f"the password in this URL {FROM_THE_ENVIRONMENT}")
    return url


def without_credentials(values: dict[str, str]) -> dict[str, str]:
    """Validates headers or variables that will be sealed."""
    for name, value in values.items():
        if CREDENTIAL_SETTING.search(name) and not VARIABLE.search(value):
            raise ValueError(f"the value of {name} {FROM_THE_ENVIRONMENT}")
        without_password(value)
    return values
