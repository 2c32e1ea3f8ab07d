"""The `receipts` command."""

from scorecard.cli.single_job.listing import listed
from scorecard.cli.single_job.receipts import main

group = listed(main)
