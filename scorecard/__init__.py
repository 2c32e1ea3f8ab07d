"""An acceptance gate for AI agents: run the tasks, check what really happened, apply the contract.

Each name is loaded when it is first used, so that importing this costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scorecard.agents.tools import ProviderUnavailable, Tools
    from scorecard.api.calibrating import calibrate
    from scorecard.api.judging import judge
    from scorecard.api.running import run
    from scorecard.calibration.result import Calibration
    from scorecard.core.errors import BadInput
    from scorecard.gate.scorecard import Scorecard
    from scorecard.probes import NotVerified, Verification, verified, verify, verify_async

__all__ = [
    "BadInput",
    "Calibration",
    "NotVerified",
    "ProviderUnavailable",
    "Scorecard",
    "Tools",
    "Verification",
    "calibrate",
    "judge",
    "run",
    "verified",
    "verify",
    "verify_async",
]

_HOMES = {
    "BadInput": "core.errors",
    "Calibration": "calibration.result",
    "Scorecard": "gate.scorecard",
    "calibrate": "api.calibrating",
    "judge": "api.judging",
    "run": "api.running",
    **dict.fromkeys(("ProviderUnavailable", "Tools"), "agents.tools"),
    **dict.fromkeys(("NotVerified", "Verification", "verified", "verify", "verify_async"), "probes"),
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
