"""The `guard` command."""

from scorecard.cli.single_job.guard import main
from scorecard.cli.single_job.listing import listed

group = listed(main)
