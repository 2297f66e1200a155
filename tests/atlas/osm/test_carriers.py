from tests.drawing import box

SADOVAYA, LIPOVAYA = "Садовая улица", "Липовая улица"


def test_a_corner_building_has_both_addresses_under_every_scheme(town, extract):
    fraction = town.house(0, 0, SADOVAYA, "14/9", addr_street2=LIPOVAYA)
    suffixed = town.house(50, 0, SADOVAYA, "16", addr_street2=LIPOVAYA, addr_housenumber2="11")
    prefixed = town.house(100, 0, SADOVAYA, "18", addr2_street=LIPOVAYA, addr2_housenumber="13")
    with_block = town.house(150, 0, SADOVAYA, "20А/15 к2", addr_street2=LIPOVAYA)
    no_number = town.house(200, 0, SADOVAYA, "22", addr_street2=LIPOVAYA)
    listed = town.house(250, 0, SADOVAYA, "24; 26", addr2_housenumber="28")
    layers = extract(town)
    columns = ("street", "housenumber", "second")
    assert layers.addresses(fraction, columns) == {(SADOVAYA, "14/9", False), (LIPOVAYA, "9/14", True)}
    assert layers.addresses(suffixed) == {(SADOVAYA, "16"), (LIPOVAYA, "11")}
    assert layers.addresses(prefixed) == {(SADOVAYA, "18"), (LIPOVAYA, "13")}
    assert layers.addresses(with_block) == {(SADOVAYA, "20А/15 к2"), (LIPOVAYA, "15/20А к2")}
    assert layers.addresses(no_number) == {(SADOVAYA, "22")}
    assert layers.addresses(listed) == {(SADOVAYA, "24"), (SADOVAYA, "26"), (SADOVAYA, "28")}


def test_a_street_may_come_from_a_relation_or_be_a_place(town, extract):
    member, own = town.house(0, 0, number="1"), town.house(50, 0, LIPOVAYA, "2")
    town.relation([(member, "house"), (own, "house")], type="associatedStreet", name=SADOVAYA)
    rural = town.house(100, 0, number="9", addr_place="Ольховка", addr_letter="Б", addr_region="Тверская область")
    layers = extract(town)
    assert layers.addresses(member) == {(SADOVAYA, "1")}
    assert layers.addresses(own) == {(LIPOVAYA, "2")}
    assert layers.addresses(rural, ("street", "place", "letter", "region")) == {
        (None, "Ольховка", "Б", "Тверская область")
    }


def test_nodes_and_parts_give_their_address_to_the_outline_around_them(town, extract):
    door = town.node(0, -10, entrance="main", addr_street=SADOVAYA, addr_housenumber="2")
    house = town.outline([(-20, -10), door, (20, -10), (20, 10), (-20, 10)], building="yes")
    canopy = town.outline(box(0, 0, 6), building="roof")
    town.address(0, 0, SADOVAYA, "1")
    town.address(10, 0, SADOVAYA, "3", shop="bakery")
    town.outline(box(-10, 0, 8), building_part="yes", addr_street=SADOVAYA, addr_housenumber="4")
    layers = extract(town)
    carried = layers.addresses(house, ("housenumber", "carrier"))
    assert carried == {("1", "node"), ("2", "entrance"), ("3", "business"), ("4", "part")}
    assert layers.addresses(canopy) == set()


def test_an_address_outside_every_outline_does_not_borrow_a_neighbour(town, extract):
    outer, inner = town.outline(box(0, 0, 60)), town.outline(box(0, 0, 30))
    block = town.relation([(outer, "outer"), (inner, "inner")], type="multipolygon", building="yes", building_levels=9)
    in_yard, next_door = town.address(0, 0, SADOVAYA, "1"), town.address(31, 0, SADOVAYA, "3", building_levels=2)
    layers = extract(town)
    assert layers.addresses(block) == set()
    assert layers.addresses(in_yard) == {(SADOVAYA, "1")}
    assert [layers.building(in_yard)[column] for column in ("floors", "footprint")] == [None, None]
    assert layers.building(next_door)["floors"] == 2


def test_a_plots_address_goes_to_its_main_building(town, extract):
    plots = [town.outline(box(x, 0, 90), addr_street=SADOVAYA, addr_housenumber=x) for x in (100, 200, 300, 400)]
    main = town.house(100, 0, size=(12, 10))
    lesser = [town.house(80, 0, size=(4, 4)), town.house(100, 30, building="garages", size=(60, 8))]
    other, annex = town.house(200, 0, SADOVAYA, "7"), town.house(200, 30, size=(4, 4))
    numbered, larger = town.house(300, 0, SADOVAYA, "300"), town.house(300, 30, size=(50, 12))
    layers = extract(town)
    assert layers.addresses(main, ("housenumber", "carrier")) == {("100", "plot")}
    assert layers.addresses(other) == {(SADOVAYA, "7")}
    assert layers.addresses(numbered) == {(SADOVAYA, "300")}
    assert not any(layers.addresses(house) for house in (*lesser, annex, larger))
    assert set(layers.buildings["osm_id"]) & set(plots) == {plots[1], plots[3]}
