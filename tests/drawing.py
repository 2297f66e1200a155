"""Draw a small map in metres and save it as an extract.

    town = Drawing()
    town.place("Тула", 0, 0, "city")
    town.street("улица Мира", (0, -20), (300, -20))
    house = town.house(0, 0, "улица Мира", "4", levels=5, addr_city="Тула")
    town.save("map.osm")

x runs east and y north. Tags are a dict, or keywords in which `addr_` and `building_` stand for `addr:` and
`building:`. Each method that draws returns the object's id as results give it, such as "way/7".
"""

import math
import re
from pathlib import Path
from xml.etree import ElementTree

METRES_PER_DEGREE = 111_320


def box(x, y, width, depth=None):
    """The corners of a rectangle around a point."""
    dx, dy = width / 2, (depth or width) / 2
    return [(x - dx, y - dy), (x + dx, y - dy), (x + dx, y + dy), (x - dx, y + dy)]


class Drawing:
    def __init__(self, lat=54.2, lon=37.6, first_id=1):
        self.origin = lat, lon
        self.next_id = first_id
        self.objects = {}

    def lat_lon(self, x, y):
        lat, lon = self.origin
        east = x / METRES_PER_DEGREE / math.cos(math.radians(lat))
        return round(lat + y / METRES_PER_DEGREE, 7), round(lon + east, 7)

    def node(self, x, y, tags=None, **more):
        lat, lon = self.lat_lon(x, y)
        return self._add("node", tags, more, lat=f"{lat:.7f}", lon=f"{lon:.7f}")

    def way(self, points, tags=None, **more):
        """A line through (x, y) pairs or the ids of nodes already drawn."""
        nodes = self._nodes(points)
        way = self._add("way", tags, more)
        for node in nodes:
            ElementTree.SubElement(self.objects[way], "nd", ref=node.partition("/")[2])
        return way

    def outline(self, corners, tags=None, **more):
        nodes = self._nodes(corners)
        return self.way([*nodes, nodes[0]], tags, **more)

    def relation(self, members, tags=None, **more):
        """Members are (id, role) pairs."""
        relation = self._add("relation", tags, more)
        for member, role in members:
            kind, _, ref = member.partition("/")
            ElementTree.SubElement(self.objects[relation], "member", type=kind, ref=ref, role=role)
        return relation

    def house(self, x, y, street=None, number=None, tags=None, *, levels=None, size=(20, 12), **more):
        """A rectangular building centred on x, y."""
        usual = {"building": "yes", "addr:street": street, "addr:housenumber": number, "building:levels": levels}
        return self.outline(box(x, y, *size), usual | (tags or {}), **more)

    def address(self, x, y, street, number, tags=None, **more):
        return self.node(x, y, {"addr:street": street, "addr:housenumber": number} | (tags or {}), **more)

    def street(self, name, *points, tags=None, **more):
        return self.way(points, {"highway": "residential", "name": name} | (tags or {}), **more)

    def place(self, name, x, y, kind="village", tags=None, *, size=None, **more):
        """A place node or, given a size in metres, a square outline."""
        tags = {"place": kind, "name": name} | (tags or {})
        return self.outline(box(x, y, size), tags, **more) if size else self.node(x, y, tags, **more)

    def boundary(self, name, level, x, y, size, tags=None, *, centre=None, cut_open=False, **more):
        """A square administrative boundary of two ways. Cut open, it lacks one, as in a city's extract."""
        a, b, c, d = self._nodes(box(x, y, size))
        halves = [self.way([a, b, c]), self.way([c, d, a])]
        if cut_open:
            self.remove(halves[1])
        members = [(half, "outer") for half in halves] + ([(centre, "admin_centre")] if centre else [])
        usual = {"type": "boundary", "boundary": "administrative", "admin_level": level, "name": name}
        return self.relation(members, usual | (tags or {}), **more)

    def remove(self, osm_id):
        """Leave an object out of the file; whatever refers to it still does."""
        del self.objects[osm_id]

    def save(self, path, order=("node", "way", "relation")):
        """Write OSM XML, or PBF if the name ends in .pbf."""
        path = Path(path).absolute()
        root = ElementTree.Element("osm", version="0.6")
        root.extend(sorted(self.objects.values(), key=lambda element: order.index(element.tag)))
        xml = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
        if path.suffix == ".pbf":
            import osmium

            with osmium.SimpleWriter(path, overwrite=True) as writer:
                osmium.apply(osmium.io.FileBuffer(xml, "osm"), writer)
        else:
            path.write_bytes(xml)
        return path

    def _nodes(self, points):
        return [point if isinstance(point, str) else self.node(*point) for point in points]

    def _add(self, kind, tags, more, **attributes):
        element = ElementTree.Element(kind, id=str(self.next_id), **attributes)
        keywords = {re.sub(r"^(addr\d?|building)_", r"\1:", key): value for key, value in more.items()}
        for key, value in ((tags or {}) | keywords).items():
            if value is not None:
                ElementTree.SubElement(element, "tag", k=key, v=str(value))
        osm_id = f"{kind}/{self.next_id}"
        self.objects[osm_id] = element
        self.next_id += 1
        return osm_id
