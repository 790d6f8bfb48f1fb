from functools import partial

import pytest
from tests.deployment import chart


@pytest.fixture(scope="session")
def render(program):
    """`render("default", workers=2)` is the chart's resources by kind."""
    return partial(chart.render, program("helm"))
