"""The result files of other tools. Each module has `read(document, request)`, which gives the runs in a file."""
