"""`scorecard verify`: checks one job by reading the world again."""

from scorecard.cli.single_job.arguments import Parser, expected
from scorecard.cli.single_job.console import end_probes_when_terminated, show, show_json
from scorecard.probes import verify

EXIT_CODES = {"verified": 0, "empty": 1, "different": 1, "probe_failed": 3, "timed_out": 3}


def main(args: list[str]) -> int:
    """Check one job by reading the world again.

    The probe's output must meet every expectation; with none, it must be neither empty nor 0.
    Exits 0 verified, 1 empty or different, 3 the probe failed or timed out, 2 bad input.

    Example: scorecard verify --probe 'wc -l < orders.csv' --count 45
    """
    parser = Parser("verify", main)
    parser.option("--probe", "CMD", "A shell command that reads the result.", required=True)
    parser.expectation()
    parser.timeout()
    given = parser.read(args)
    end_probes_when_terminated()
    verification = verify(given.probe, timeout=given.timeout, **expected(given))
    (show_json if given.json else show)(verification)
    return EXIT_CODES[verification.status]
