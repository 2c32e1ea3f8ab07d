"""Every way of displaying a scorecard. Nothing here computes a measure or a verdict."""
