import pytest
from rest_service import tracker


@pytest.fixture
def service(ws):
    with tracker(ws) as running:
        yield running
