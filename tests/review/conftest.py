import pytest

from tests.review.town import draw_town, run


@pytest.fixture
def town():
    """The town, with its list run."""
    drawn = draw_town("town.osm")
    run(drawn)
    return drawn
