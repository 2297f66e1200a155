"""What a building is for: the vocabulary, and the tags and Russian words that lead to each term."""

import re
from collections.abc import Collection, Mapping

# Values of `building`, `building:use` and `amenity`, which mostly share their spelling.
_VALUES = {
    "apartments": "apartments apartment flats",
    "house": "house detached semidetached_house terrace bungalow cottage cabin farm dacha allotment_house villa",
    "residential": "residential",
    "dormitory": "dormitory barracks",
    "hotel": "hotel hostel motel guest_house",
    "school": "school music_school",
    "kindergarten": "kindergarten childcare",
    "university": "university college research_institute",
    "medical": "hospital clinic policlinic polyclinic doctors dentist veterinary nursing_home",
    "retail": "retail supermarket kiosk store shop mall pavilion marketplace pharmacy "
    "restaurant cafe fast_food bar pub food_court",
    "office": "office bank",
    "commercial": "commercial car_wash fuel nightclub public_bath sauna",
    "public": "public civic government townhall courthouse police fire_station post_office prison embassy "
    "social_facility",
    "culture": "theatre cinema library museum gallery arts_centre community_centre planetarium",
    "sport": "sports_hall sports_centre stadium grandstand ice_rink swimming_pool fitness_centre riding_hall",
    "religious": "church cathedral chapel mosque synagogue temple monastery shrine religious place_of_worship",
    "industrial": "industrial factory manufacture works",
    "warehouse": "warehouse hangar storage_tank",
    "transport": "train_station transportation station bus_station terminal",
    "garage": "garage garages parking carport",
    "utility": "service substation transformer_tower water_tower boiler_house guardhouse gatehouse toilets",
    "outbuilding": "shed hut outbuilding",
    "agricultural": "barn cowshed stable sty greenhouse farm_auxiliary silo",
}
PURPOSES = tuple(_VALUES)
_BY_VALUE = {value: purpose for purpose, values in _VALUES.items() for value in values.split()}

# Keys whose value is looked up above, then keys that mean one purpose whatever their value.
_NAMING_KEYS = ("amenity", "tourism", "leisure", "man_made", "power")
_MEANING_KEYS = {"shop": "retail", "healthcare": "medical", "office": "office", "craft": "commercial"}
ORGANISATION_KEYS = (*_NAMING_KEYS, *_MEANING_KEYS)

# An organisation of these kinds usually has a building to itself, however tall; a shop may rent a ground floor.
INSTITUTIONS = ("school", "kindergarten", "university", "religious")
HOMES = ("apartments", "house", "residential", "dormitory")
# Never the main building of a plot.
ANCILLARY = ("garage", "utility", "outbuilding", "agricultural")
# These say less than an organisation's tags on the same outline do.
_VAGUE = (None, "commercial", "public")

# The first match wins, so the narrower phrase stands before the wider.
_WORDS = {
    "dormitory": r"общежити|казарм",
    "house": r"частный|коттедж|таунхаус|индивидуальн|садовый дом|дачный дом|\bдача",
    "apartments": r"многоквартирн|\bмкд\b",
    "commercial": r"коммерческ|автосервис|автомойк|автоцентр|\bазс\b|заправ|\bбан[яи]\b",
    "residential": r"\bжил(ой|ое)",
    "kindergarten": r"детский сад|\bясли|дошкольн",
    "sport": r"спорт[иикз]|стадион|бассейн|физкультур|ледов",
    "school": r"школ|лицей|гимнази",
    "university": r"университет|институт|колледж|техникум|училищ|академи|\bвуз\b|учебн",
    "medical": r"больниц|клиник|медицин|госпитал|диспансер|роддом|родильн",
    "hotel": r"гостиниц|\bотель|хостел",
    "retail": r"торгов|магазин|маркет|рынок|киоск|павильон|ресторан|\bкафе\b|столовая",
    "office": r"административн|офис|бизнес",
    "public": r"администраци|полици|пожарн|\bсуд\b|\bпочта",
    "culture": r"культур|театр|музей|библиотек",
    "religious": r"храм|церковь|собор|мечеть|синагог|часовн|религиозн|культов",
    "industrial": r"производствен|промышлен|завод|фабрик|\bцех",
    "warehouse": r"склад|ангар",
    "transport": r"вокзал|аэропорт|автостанци|\bдепо\b",
    "garage": r"гараж|паркинг|парковк",
    "utility": r"котельн|подстанци|трансформатор|насосн|проходная|тепловой пункт",
    "outbuilding": r"хозяйственн\w+ (корпус|постройка)|сарай",
    "agricultural": r"сельскохозяйствен|теплиц|\bферма",
}


def tag_values(purposes: Collection[str]) -> list[str]:
    return [value for value, purpose in _BY_VALUE.items() if purpose in purposes]


def purpose_from_words(words: str) -> str | None:
    """The purpose that a Russian description such as "Жилой дом с административными помещениями" names."""
    text = words.strip().lower()
    if text.startswith("жилой дом"):  # 2GIS has other words for private houses
        return "apartments"
    return next((purpose for purpose, pattern in _WORDS.items() if re.search(pattern, text)), None)


def registered_purpose(words: str) -> str | None:
    """The purpose in a register's house type or a layer's class. There, unlike in 2GIS, "Жилой дом" is any home."""
    text = words.strip().lower()
    if "блокированн" in text:
        return "house"
    if text.startswith(("жилой дом", "специализированный жилищный")):
        return "residential"
    return _look_up(text) or purpose_from_words(text)


def organisation_purpose(tags: Mapping[str, str]) -> str | None:
    """The purpose of a shop, school or the like. None for a bench or a cash machine."""
    named = (_look_up(tags.get(key)) for key in _NAMING_KEYS)
    meant = (purpose for key, purpose in _MEANING_KEYS.items() if tags.get(key, "no") not in ("no", "vacant"))
    return next(filter(None, named), None) or next(meant, None)


def building_purpose(tags: Mapping[str, str]) -> str | None:
    """The purpose that a building's own tags give."""
    built, used = _look_up(tags.get("building")), _look_up(tags.get("building:use"))
    if used == "residential" and built in ("apartments", "house", "dormitory"):
        used = None
    purpose = used or built
    if purpose == "residential":
        purpose = _look_up(tags.get("residential")) or purpose
    return (organisation_purpose(tags) or purpose) if purpose in _VAGUE else purpose


def _look_up(values: str | None) -> str | None:
    return next(filter(None, (_BY_VALUE.get(value.strip()) for value in (values or "").lower().split(";"))), None)
