import polars as pl
import pytest

from etazh.address.column import parse_column
from etazh.address.house_number import house_of
from etazh.address.names import make_name
from etazh.address.parser import parse
from etazh.address.spelling import fold, tokens_of
from etazh.address.vocabulary import TYPES
from etazh.tables.reading import read_cells


def test_what_is_not_the_building_is_reported_as_unused():
    address = parse("ул. Мира, д. 40, эт. 2, пом. IV, оф. 15 (вход со двора)")
    assert (str(address.house), address.unused) == ("40", "эт. 2, пом. IV, оф. 15 (вход со двора)")


def test_a_plot_is_kept_apart_from_the_house():
    assert str(parse("СНТ Ромашка, Вишнёвая ул., дом 4, уч. 118").house) == "4"
    assert str(parse("СНТ Ромашка, уч. 118").house) == "уч118"


@pytest.mark.parametrize(
    "text", ["пер. 7-ой", "ул. 8 Марта", "Омск, 5-я Рабочая", "Ангарск, мкр. 12", "ул. Мира, кв. 5"]
)
def test_other_numbers_are_not_a_house(text):
    assert parse(text).house is None


def test_spellings_of_one_address_share_a_key_and_others_do_not():
    same = [
        "обл. Тульская, г. Тула, ул. Большая Ямская, д. 5А, корп. 2",
        "Тула г, Ямская Б. ул, дом № 5 а к2, кв. 1",
        "300000 г Тула Б.Ямская улица 5ак2",
    ]
    others = [
        "Тула, ул. Малая Ямская, 5А к2",
        "Тула, пер. Б. Ямская, 5А к2",
        "Тула, ул. Б. Ямская, 5А с2",
        "с. Тула, ул. Б. Ямская, 5А к2",
    ]
    assert len({parse(text).key for text in same}) == 1
    assert len({parse(text).key for text in [same[0], *others]}) == 1 + len(others)


def test_doubtful_spellings_share_no_answers_with_the_house_or_with_each_other():
    houses = ["д. 5", "д. 5, 2", "д. 5, 3", "д. 5, флигель", "около д. 5", "за домом 5"]
    assert len({parse(f"Тула, ул. Мира, {house}").key for house in houses}) == len(houses)


def test_a_village_may_be_named_like_a_street_or_a_remark():
    for village in ("Каменная Балка", "п. Лесная школа", "Школа п"):
        reading = parse(f"Ростовская обл., {village}, ул. Мира, д. 5").where.best
        assert (reading.street.key, len(reading.places)) == ("мира", 1)
    assert parse("Ростовская обл., п. Лесная школа, д. 5").where.best.innermost.key == "лесная школа"


def test_keys_keep_their_stored_form():
    """Answers and decisions are stored by key: a change here needs a migration that keys them anew."""
    assert parse("г. Тула, ул. 8 Марта, д. 5А, корп. 2").key == "RU-TUL|тула|улица 8 марта|5А к2"
    assert [parse(f"Тула, ул. Мира, {house}").key.split("|")[-1] for house in ("5, 2", "у дома 5")] == [
        "5?2",
        "5?≈ у дома",
    ]
    assert parse("Тверская обл., Бежецкий р-н, д. Ольховка, 9").key == "RU-TVE|бежецкий,деревня ольховка||9"


def test_regions_are_known_by_name_or_by_a_large_town():
    texts = [
        "Респ. Башкирия, с. Иглино, 1",
        "Казань, ул. Мира, 1",
        "СПб, Невский пр., 1",
        "ХМАО, Урай",
        "с. Белое, 1",
        None,
    ]
    assert parse_column(pl.Series(texts)).regions().to_list() == ["RU-BA", "RU-TA", "RU-SPE", "RU-KHM", None, None]


def test_every_official_type_is_known(real_data):
    rows = pl.read_csv(real_data / "reference/gar_addr_obj_types.csv").filter(pl.col("LEVEL") <= 8)
    elsewhere = {"а/я", "стр", "уч-к", "чувашия", "м/м"}  # a post box, parts of a house, a region's own name
    forms = {form.lower().strip(".") for form in rows["SHORTNAME"]} - elsewhere
    assert [form for form in sorted(forms) if tokens_of(form) not in TYPES] == []


def street_and_house(addresses):
    parsed = parse_column(addresses)
    streets = [where.best.street and f"{where.best.street.type} {where.best.street.key}" for where in parsed.wheres]
    return pl.DataFrame(
        {"street": parsed.by_where(streets), "house": parsed.by_house([str(one) for one in parsed.houses])}
    )


def test_two_real_spellings_of_moscow_agree(real_data):
    pairs = pl.read_csv(real_data / "lists/moscow_two_spellings.csv")
    short, official = street_and_house(pairs["address"]), street_and_house(pairs["address_official"])
    for frame in (short, official):  # "пр." does not say whether it is a проспект or a проезд
        frame.replace_column(0, frame["street"].str.replace("^(проспект|проезд) ", "пр "))
    agree = short["street"].eq_missing(official["street"]) & (short["house"] == official["house"])
    print(f"{agree.fill_null(False).mean():.2%} of pairs agree")
    assert agree.fill_null(False).mean() >= 0.99


def test_tyumen_addresses_parse_to_their_own_columns(real_data):
    rows = read_cells(real_data / "lists/reestrmkd_tyumen_oblast.xlsx").drop_nulls(
        ["formalname_street", "house_number"]
    )
    parsed = parse_column(rows["address"])
    right = 0
    for (where, house), street, number in zip(
        parsed.rows.select("where", "house").rows(), rows["formalname_street"], rows["house_number"], strict=True
    ):
        read, wanted = parsed.wheres[where].best.street, house_of(number)
        same_street = read and read.key == make_name("", "", tokens_of(fold(street))).key
        right += bool(same_street and house is not None and wanted and parsed.houses[house][:3] == wanted[:3])
    print(f"{right / rows.height:.2%} of addresses parse to their columns")
    assert right / rows.height >= 0.99
