"""Several objects that carry one address."""

import pytest

from tests.drawing import Drawing


@pytest.fixture(scope="module")
def town(mapped):
    d, ids, street = Drawing(), {}, "улица Мира"
    d.place("Тула", 0, 0, "city")
    ids[1] = d.house(0, 0, street, 1, levels=9, size=(40, 14), building="apartments")
    d.house(45, 0, street, 1, levels=1, size=(50, 30), building="retail")
    ids[2] = d.house(0, 200, street, 2, size=(10, 8), building="house")
    d.house(20, 200, street, 2, levels=1, size=(14, 10), building="shed")
    d.house(0, 400, street, 3, levels=5)
    d.house(900, 400, street, 3, levels=2)
    ids[4] = d.house(0, 600, street, 4, levels=5)
    ids[6] = d.house(600, 600, street, 6, levels=12)
    d.address(600, 600, street, 4, shop="bakery")
    d.address(602, 600, street, 8, shop="florist")
    ids[5] = d.house(0, 800, levels=7)
    d.address(0, 800, street, 5)
    ids[7] = d.address(0, 1000, street, 7)
    d.house(25, 1000, levels=16)
    ids[9] = d.house(0, 1200, street, 9, levels=9)
    d.house(250, 1200, street, 9, building="garages")
    d.house(0, 1400, street, 11, levels=9)
    d.house(900, 1400, street, 11, building="garages")
    return mapped(d, city="Тула"), ids


@pytest.mark.parametrize(
    ("number", "status", "house", "floors"),
    [
        (1, "matched", 1, 9),  # not its shop annex
        (2, "matched", 2, None),  # nor its shed's floors
        (3, "ambiguous", None, None),
        (4, "matched", 4, 5),  # not the building whose shop claims the address
        (8, "probable", 6, None),
        (9, "matched", 9, 9),  # its garages stand across the yard
        (11, "ambiguous", None, None),
        (5, "matched", 5, 7),
        (7, "matched", 7, None),  # a lone node does not take the tower beside it
    ],
)
def test_which_building_counts(town, number, status, house, floors):
    find, ids = town
    row = find(f"ул. Мира, {number}")
    assert (row["status"], row["osm_id"], row["floors"]) == (status, ids.get(house), floors)
