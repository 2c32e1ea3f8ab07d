import pytest
from forking import forking


@pytest.fixture(scope="session")
def forks():
    with forking() as server:
        yield server
