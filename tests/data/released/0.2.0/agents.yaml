careful: {python: desk.py:careful}
careless: {python: desk.py:careless}
