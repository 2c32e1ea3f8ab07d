"""The plotly.js that comes with the plotly package."""

import re
from importlib.resources import files

WRAPPERS = re.compile(rb'this, \(\) => \{(\s*"use strict";var Plotly=)\(\(\)=>\{(.*)\}\)\);\s*$', re.DOTALL)


def plotly_script() -> bytes:
    """Its two outer arrow functions become `(function () {…})`, and nothing else changes.

    A browser compiles that form at once. For each arrow it would parse all 4.7 MB again, on the page's own thread.
    """
    script = (files("plotly") / "package_data" / "plotly.min.js").read_bytes()
    return WRAPPERS.sub(rb"this, (function () {\1(function () {\2})));", script)
