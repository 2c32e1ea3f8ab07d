"""Runs the benchmark's agent in this process, in a folder that `workload` wrote: `python in_process.py REPEATS JOBS`"""

import sys

import board_agent

import scorecard


def answer(brief, tools):
    """A program's own function is not imported by another process."""
    return board_agent.answer(brief, tools)


repeats, jobs = map(int, sys.argv[1:])
card = scorecard.run("set", agents={"a": answer}, contract="contract.yaml", repeats=repeats, jobs=jobs)
sys.exit(card.verdict != "LIMITED_PILOT")
