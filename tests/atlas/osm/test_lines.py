import pytest
import shapely


def test_a_street_keeps_its_course(town, extract):
    course = [(0, 0), (100, 0), (100, 80)]
    town.street("улица Мира", *course)
    town.way([town.node(0, 50), "node/999"], highway="residential", name="Обрезанная улица")
    layers = extract(town)
    (line,) = layers.streets.drop_nulls("line").rows(named=True)
    drawn = shapely.LineString([town.lat_lon(*point)[::-1] for point in course])
    assert shapely.from_wkb(line["line"]).equals_exact(drawn, 1e-6)
    assert layers.streets.height == 2


@pytest.mark.parametrize(
    ("kind", "first", "last", "implied"),
    [
        ("odd", 1, 9, {"3": 100, "5": 200, "7": 300}),
        ("even", 10, 2, {"8": 100, "6": 200, "4": 300}),
        ("all", 1, 3, {"2": 200}),
        ("4", 2, 10, {"6": 200}),
        ("odd", 1, 3, {}),
        ("odd", 1, 8, {}),
        ("odd", 1, 99_999, {}),
        ("0", 1, 9, {}),
        ("alphabetic", "1а", "1д", {}),
    ],
)
def test_an_interpolation_way_implies_the_numbers_between_its_ends(town, extract, kind, first, last, implied):
    ends = [town.address(x, 0, "улица Мира", number) for x, number in ((0, first), (400, last))]
    town.way([ends[0], (50, 0), ends[1]], addr_interpolation=kind)
    found = extract(town).interpolations.select("housenumber", "street", "lon").rows()
    assert found == [
        (number, "улица Мира", pytest.approx(town.lat_lon(x, 0)[1], abs=1e-6)) for number, x in implied.items()
    ]


def test_numbers_follow_the_bends_and_the_middle_nodes_of_their_way(town, extract):
    nodes = [town.node(x, y, addr_housenumber=number) for x, y, number in ((0, 0, 1), (100, 0, 5), (100, 400, 9))]
    town.way(nodes, addr_interpolation="odd", addr_street="улица Мира")
    found = extract(town).interpolations
    assert found.select("street", "housenumber").rows() == [("улица Мира", "3"), ("улица Мира", "7")]
    assert found.select("lat", "lon").row(1) == pytest.approx(town.lat_lon(100, 200), abs=1e-6)
