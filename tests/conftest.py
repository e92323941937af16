import os

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")


@pytest.fixture
def own_table():
    """Undoes the test's registrations, which are otherwise for good."""
    from gradients import registry

    before = dict(registry._table)
    yield
    registry._table.clear()
    registry._table.update(before)
