"""The vocabulary and plumbing that every other part shares."""
