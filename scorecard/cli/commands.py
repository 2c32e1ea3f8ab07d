"""The table of commands."""

# Each is a module here with a function `command`, or with a Typer `group` of subcommands.
COMMANDS = (
    "demo",
    "init",
    "calibrate",
    "run",
    "judge",
    "trials",
    "review",
    "report",
    "plan",
    "sign",
    "export",
    "audit",
    "holdout",
    "verify",
    "guard",
    "receipts",
    "bridge",
)
SINGLE_JOB = ("verify", "guard", "receipts")
