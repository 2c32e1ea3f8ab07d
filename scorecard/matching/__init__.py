"""Comparing words, numbers and dates as people write them. Nothing here imports a third-party library."""
