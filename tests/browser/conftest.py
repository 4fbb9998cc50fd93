import pytest

from tests.support.browser import CHROMIUM, chromium


@pytest.fixture(scope="package")
def browser(needs):
    needs(CHROMIUM, "Chromium")
    with chromium() as running:
        yield running
