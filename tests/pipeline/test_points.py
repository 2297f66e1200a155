"""Points in place of addresses, and a list's own points and floors beside them."""

import json

import numpy as np
import polars as pl
import pyogrio
import pyproj
import pytest
import shapely

import etazh as api
from etazh.address.column import parse_column
from etazh.address.points import read_points
from etazh.pipeline.points import regions_to_fetch
from tests.drawing import Drawing, box


class Town:
    def __init__(self, folder):
        self.drawing = drawing = Drawing()
        drawing.place("Тула", 0, 0, "city")

        def house(x, y, number, levels):
            tags = {"building": "apartments", "building:levels": str(levels)}
            address = {"addr:street": "улица Мира", "addr:housenumber": number} if number else {}
            corners = box(x, y, 20)
            first = drawing.node(*corners[0])
            return drawing.way([first, *corners[1:], first], tags | address)

        self.tall, self.low, self.bare = house(0, 0, "1", 9), house(40, 0, "3", 2), house(0, 200, None, 4)
        self.twins = house(1000, 0, "7", 5), house(2000, 0, "7", 12)
        self.map = drawing.save(folder / "town.osm")

    def point(self, x, y):
        return "{}, {}".format(*self.drawing.lat_lon(x, y))

    def enrich(self, text, name="list.csv", **more):
        (file := self.map.with_name(name)).write_text(text, encoding="utf-8")
        return api.enrich(file, osm=self.map, **more)


@pytest.fixture
def town(tmp_path):
    return Town(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        *("56.3178, 44.0209", "56,3178; 44,0209", "56,3178 44,0209", "56,3178,44,0209", "(56.3178,44.0209)"),
        *("56.3178° N, 44.0209° E", "N56.3178 E44.0209", "POINT (44.0209 56.3178)", "56°19'04.1\"N 44°01'15.2\"E"),
    ],
)
def test_a_point_is_read_as_people_write_it(text):
    assert read_points(pl.Series([text])).row(0) == pytest.approx((56.3178, 44.0209), abs=2e-5)


@pytest.mark.parametrize("text", ["56, 44", "1. Тула, ул. Мира, 5", "0.0, 0.0", "12.5, ул. Мира", "512.3, 44.1"])
def test_other_numbers_are_no_point(text):
    assert read_points(pl.Series([text])) is None


def test_a_point_gets_its_building_and_never_a_neighbours_floors(town):
    spots = [(5, 5), (-20, 0), (20, 0), (0, 100), (0, 200), (90_000, 0)]
    swapped = ", ".join(town.point(5, 5).split(", ")[::-1])
    result = api.enrich([*(town.point(*spot) for spot in spots), swapped, "Тула, ул. Мира, 3", None], osm=town.map)
    assert result.select("status", "osm_id", "floors", "floors_estimate", "matched_address").rows() == [
        ("matched", town.tall, 9, None, "Тула, улица Мира, 1"),
        ("probable", town.tall, None, 9, "Тула, улица Мира, 1"),
        ("ambiguous", None, None, None, None),
        ("not_found", None, None, None, None),
        ("matched", town.bare, 4, None, None),
        *[("not_found", None, None, None, None)] * 2,
        ("matched", town.low, 2, None, "Тула, улица Мира, 3"),
        ("invalid", None, None, None, None),
    ]
    assert town.low in result["note"][2] and "swapped" in result["note"][6] and "swapped" not in result["note"][5]
    assert "mismatch" not in result


def test_a_lookup_takes_a_point_and_a_register_knows_its_building(town, tmp_path):
    (register := tmp_path / "register.csv").write_text('address,floors\n"Тула, ул. Мира, 1",10\n', encoding="utf-8")
    row = api.lookup(town.point(0, 0), osm=town.map, register=register, add="address", explain=True)
    assert (row["floors"], row["floors_source"]) == (10, "register")
    assert "inside" in row["explanation"]["why"]
    assert row["standard_address"] == "Тульская область, г. Тула, улица Мира, д. 1"


@pytest.mark.parametrize(
    "layout",
    [
        "Широта;Долгота\n{lat_};{lon_}\n",
        "id;Долгота;Широта;Город\n1;{lon_};{lat_};Тула\n",
        "name,X,Y\nЗаря,{lon},{lat}\n",
        "Координаты\n{lat}, {lon}\n",
        "Координаты\n{lat},{lon}\n",
        'id,где\n1,"{lat}, {lon}"\n',
        "{lat}, {lon}\n",
        "{lat_};{lon_}\n",
        "Адрес;lat;lon\n;{lat};{lon}\n",
    ],
)
def test_a_list_of_points_is_read_however_it_is_laid_out(town, layout):
    lat, lon = map(str, town.drawing.lat_lon(3, 3))
    result = town.enrich(layout.format(lat=lat, lon=lon, lat_=lat.replace(".", ","), lon_=lon.replace(".", ",")))
    assert result.select("status", "osm_id").rows() == [("matched", town.tall)]


def test_geojson_is_a_list(town):
    ring = [town.drawing.lat_lon(*corner)[::-1] for corner in box(40, 0, 5)]
    geometries = [{"type": "Point", "coordinates": town.drawing.lat_lon(0, 0)[::-1]}, None]
    geometries.append({"type": "Polygon", "coordinates": [[*ring, ring[0]]]})
    features = [{"type": "Feature", "properties": {"name": "Заря", "n": 1}, "geometry": one} for one in geometries]
    text = json.dumps({"type": "FeatureCollection", "features": features})
    result = town.enrich(text, "list.geojson")
    assert result.select("name", "osm_id").rows() == [("Заря", town.tall), ("Заря", None), ("Заря", town.low)]
    with pytest.raises(api.BadInput, match="GeoJSON"):
        town.enrich(text[:-5], "list.geojson")


def test_swapped_columns_are_called_so(town, etazh):
    lat, lon = town.drawing.lat_lon(3, 3)
    with pytest.raises(api.BadInput, match="swapped"):
        town.enrich(f"Широта;Долгота\n{lon};{lat}\n")
    town.enrich(f"Адрес;Широта;Долгота\nТула, ул. Мира, 1;{lon};{lat}\n")
    assert "swapped" in etazh("run", "list.csv", "--osm", town.map, "-o", "out.csv").stderr
    assert "distance_m" not in pl.read_csv("out.csv")


def test_points_choose_the_maps():
    texts = ["56.3178, 44.0209", "55.7522, 37.6156", "43.1155, 131.8855", "55.76, 37.85", "48.85, 2.35", "Тула, 5", "?"]
    regions = regions_to_fetch(parse_column(pl.Series(texts))).to_list()
    assert regions == [["RU-NIZ"], ["RU-MOW"], ["RU-PRI"], ["RU-MOS", "RU-MOW"], None, ["RU-TUL"]]


def test_own_points_and_floors_are_checked_counted_and_filtered(town, etazh):
    rows = [(1, town.point(0, 0), 9), (1, "55.7522, 37.6156", 2), (3, town.point(40, 500), 3), (3, "", 9), (1, "", "")]
    lines = (f"Тула, ул. Мира, {house};{point};{floors}" for house, point, floors in rows)
    result = town.enrich("\n".join(["Адрес;Координаты;Этажность", *lines]))
    assert result.select("distance_m", "floors_difference", "mismatch").rows() == [
        (0, 0, None),
        (pytest.approx(172_600, rel=0.01), 7, "both"),
        (pytest.approx(500, abs=2), -1, "point"),
        (None, -7, "floors"),
        (None, None, None),
    ]
    said = etazh("run", "list.csv", "--osm", town.map, "--lang", "ru", "-o", "ru.csv").stdout
    assert "далеко от точки" in said and "точка и этажность" in town.map.with_name("ru.csv").read_text("utf-8")
    etazh("export", "--mismatch", "floors", "-o", "floors.csv")
    assert pl.read_csv("floors.csv")["mismatch"].to_list() == ["both", "floors"]
    assert api.enrich("ru.csv", osm=town.map).columns == result.columns


def test_a_rows_own_point_settles_an_ambiguous_address(town):
    points = [town.point(1000, 0), town.point(2000, 0), town.point(2000, 40), town.point(0, 0), ""]
    result = town.enrich("\n".join(["Адрес;Координаты", *(f"Тула, ул. Мира, 7;{point}" for point in points)]))
    assert result.select("status", "osm_id", "floors").rows() == [
        ("matched", town.twins[0], 5),
        ("matched", town.twins[1], 12),
        ("probable", town.twins[1], None),
        *[("ambiguous", None, None)] * 2,
    ]


def test_points_inside_real_footprints_are_found(real_data):
    key = pl.read_csv(real_data / "sets/nizhny/key.csv").drop_nulls("footprint")
    footprints = shapely.from_wkt(key["footprint"].to_numpy())
    spots = shapely.point_on_surface(footprints)
    points = pl.DataFrame({"Широта": shapely.get_y(spots), "Долгота": shapely.get_x(spots)})
    result = api.enrich(points, osm=real_data / "sets/nizhny/map.osm.pbf")
    located = shapely.points(result.select("lon", "lat").fill_null(0).to_numpy())
    on_footprint = shapely.dwithin(footprints, located, 3e-5)
    found = (on_footprint & (result["status"] == "matched").to_numpy()).mean()
    print(f"{found:.2%} of {key.height} points are found")
    assert found >= 0.96


@pytest.mark.parametrize("name", ["list.gpkg", "list.shp"])
def test_a_layer_in_any_projection_is_a_list(town, name):
    to_metres = pyproj.Transformer.from_crs("EPSG:4326", "EPSG:3857").transform
    points = shapely.to_wkb([shapely.Point(to_metres(*town.drawing.lat_lon(x, 0))) for x in (0, 40)])
    pyogrio.raw.write(name, points, [np.array([7, 8])], ["shop"], geometry_type="Point", crs="EPSG:3857")
    assert api.enrich(name, osm=town.map).select("shop", "osm_id").rows() == [(7, town.tall), (8, town.low)]


@pytest.mark.parametrize("name", ["result.gpkg", "result.geojson"])
def test_a_result_layer_runs_again_without_its_points_being_taken_for_the_users(town, name):
    first = town.enrich("Адрес;Код\nТула, ул. Мира, 1;а\nТула, ул. Садовая, 5;б\n;в\n")
    api.export(name, lang="ru")
    assert api.enrich(name, osm=town.map).drop("updated_at").equals(first.drop("updated_at"))
