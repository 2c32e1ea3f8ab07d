"""The `verify` command."""

from scorecard.cli.single_job.listing import listed
from scorecard.cli.single_job.verify import main

group = listed(main)
