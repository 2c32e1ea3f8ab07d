"""Readers of other tools' result files. Each has `read(document, file)`, which gives the runs in a file."""
