"""What a browser printed."""

import shutil
import subprocess

import pytest


def text_of(pdf):
    """Without any spaces, since lines break anywhere."""
    if shutil.which("pdftotext") is None:
        pytest.skip("pdftotext is not on PATH")
    text = subprocess.run(["pdftotext", "-raw", "-", "-"], input=pdf, capture_output=True, check=True).stdout
    return "".join(text.decode().replace("\ufffd", "").split())
