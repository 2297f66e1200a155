"""Local servers that speak the protocols of 2GIS, Nominatim and Overpass, and can inject each kind of fault.

    with Nominatim(town(100), faults=randomly(0.3, Nominatim.FAULTS)) as server:
        server.url, server.requests, server.most_at_once

Like the real geocoders, they offer a house's neighbours and namesakes along with it, and before it.
"""

import json
import random
import re
import socket
import struct
import sys
import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

STREETS = ("Лесная", "Садовая", "Полевая", "Заводская", "Школьная", "Луговая", "Речная", "Парковая", "Северная")
HALF_SIDE = 0.0001  # degrees from a house's middle to its walls
SO_TIMESTAMP = 29
KEY = "k3y-0f-2gis"


@dataclass(frozen=True)
class House:
    street: str
    number: str
    lat: float
    lon: float
    floors: int | None = 5
    town: str = "Тула"
    region: str = "Тульская область"

    @property
    def address(self):
        return f"{self.town}, {self.street}, {self.number}"

    @property
    def id(self):
        return round(self.lat * 1e5) * 10**8 + round(self.lon * 1e5)


def town(count):
    """Houses 33 m apart along their streets, each with other floors than its neighbours."""
    spots = (divmod(index, len(STREETS)) for index in range(count))
    return [
        House(f"{STREETS[street]} улица", str(n + 1), 54 + n * 0.0003, 37 + street * 0.01, 1 + (n * 7 + street) % 17)
        for n, street in spots
    ]


def randomly(share, kinds, seed=1):
    """Faults for a share of all requests."""
    dice = random.Random(seed)
    return lambda number, question: dice.choice(kinds) if dice.random() < share else None


def at(**kinds):
    """Faults by request, counted from 1: `at(throttled=[4])`."""
    return lambda number, question: next((kind for kind, numbers in kinds.items() if number in numbers), None)


def always(kind, about=""):
    """A fault for every request whose question holds `about`."""
    return lambda number, question: kind if about in question else None


def busiest(times, seconds=1):
    """The most requests that arrived within any span of so many seconds."""
    times, start, most = sorted(times), 0, 0
    for end, moment in enumerate(times):
        while moment - times[start] >= seconds:
            start += 1
        most = max(most, end - start + 1)
    return most


def within_rate(requests, rate):
    """Requests bunch up on arrival when a busy machine halts the sender or this server; 0.3 s of that is allowed."""
    return busiest(request.at for request in requests) <= rate * 1.3


@dataclass(frozen=True)
class Request:
    at: float  # time.monotonic
    question: str
    fault: str | None
    agent: str


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_one_request(self):
        """Linux tells when a request came in, however late a busy machine wakes this thread."""
        self.arrived = None
        if sys.platform == "linux":
            for _, _, stamp in self.connection.recvmsg(1, 64, socket.MSG_PEEK)[1]:
                seconds, microseconds = struct.unpack("ll", stamp)
                self.arrived = seconds + microseconds / 1e6 - self.server.epoch
        super().handle_one_request()

    def do_GET(self):
        url = urlsplit(self.path)
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.service.handle(self, url.path, dict(parse_qsl(url.query) + parse_qsl(form)))

    do_POST = do_GET

    def send(self, status, body, headers=(), length=None):
        body = body if isinstance(body, bytes) else json.dumps(body, ensure_ascii=False).encode()
        lines = [f"HTTP/1.1 {status} -", f"Content-Length: {length or len(body)}", *headers, "", ""]
        self.wfile.write("\r\n".join(lines).encode() + body)


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def server_activate(self):
        self.epoch = time.time() - time.monotonic()
        if sys.platform == "linux":
            self.socket.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMP, 1)
        super().server_activate()

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""


class Service:
    """`faults(number, question)` names a request's fault or gives None. It and `latency` may be changed at any time."""

    NAME = PATH = QUESTION = ""
    FAULTS = ("reset", "http_500", "http_502", "http_504", "html", "cut_off", "half_json", "empty", "error_in_200")
    FAULTS += ("throttled",)

    def __init__(self, houses=(), *, faults=None, latency=0.0, retry_after="0", host="127.0.0.1", port=0):
        self.houses, self.faults, self.latency, self.retry_after = list(houses), faults, latency, retry_after
        self.requests, self.most_at_once = [], 0
        self._at_once, self._lock, self._closed = 0, threading.Lock(), threading.Event()
        self._by_street = defaultdict(lambda: defaultdict(list))
        for house in self.houses:
            name = next(word for word in house.street.split() if word[0].isupper()).lower()
            self._by_street[name][re.match(r"\d*", house.number)[0]].append(house)
        self._server = _Server((host, port), _Handler)
        self._server.service = self
        self.port = self._server.server_address[1]
        self.url = f"http://{host}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def settings(self):
        """The source's table in etazh.toml."""
        return {"url": self.url}

    @property
    def repeats(self):
        """How many sound replies went to a question that had had one already."""
        counts = Counter(request.question for request in self.requests if not request.fault)
        return counts.total() - len(counts)

    def handle(self, client, path, parameters):
        if path != self.PATH:
            return client.send(404, b"<html>Not Found</html>")
        question = parameters.get(self.QUESTION, "")
        with self._lock:
            fault = self.faults and self.faults(len(self.requests) + 1, question)
            arrived = client.arrived or time.monotonic()
            self.requests.append(Request(arrived, question, fault, client.headers.get("User-Agent", "")))
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        self._closed.wait(600 if fault == "hang" else self.latency)
        with self._lock:
            self._at_once -= 1
        if fault:
            return self._inject(client, fault, parameters)
        return client.send(200, self.answer(parameters))

    def _inject(self, client, fault, parameters):
        whole = json.dumps(self.answer(parameters)).encode()
        if fault in ("reset", "hang"):
            client.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            client.close_connection = True
        elif fault.startswith("http_"):
            client.send(int(fault[5:]), b"<html><body>Something went wrong</body></html>")
        elif fault == "throttled":
            wait = [] if self.retry_after is None else [f"Retry-After: {self.retry_after}"]
            client.send(429, b"<html>Too Many Requests</html>", wait)
        elif fault == "cut_off":
            client.send(200, whole[: len(whole) // 2], length=len(whole))
            client.close_connection = True
        elif fault == "trickle":
            client.send(200, b" ", length=10_000)
            with suppress(OSError):
                while not self._closed.wait(0.05):
                    client.wfile.write(b" ")
        else:
            bodies = {"html": b"<!DOCTYPE html><p>Maintenance", "half_json": whole[: len(whole) // 2], "empty": b""}
            client.send(200, bodies[fault] if fault in bodies else self.error(fault, parameters))

    def search(self, question):
        """Houses with the street and the leading number, the one that fits best last; and a house of the street."""
        text = question.lower()
        for name in re.finditer(r"[^\W\d]+", text):
            if numbers := self._by_street.get(name[0]):
                number = re.search(r"\d+", text[name.end() :])
                found = numbers.get(number[0], []) if number else []
                fits = sorted(
                    found, key=lambda house: (house.town.lower() in text, text.endswith(house.number.lower()))
                )
                return fits, next(iter(numbers.values()))[0]
        return [], None


class Nominatim(Service):
    NAME, PATH, QUESTION = "nominatim", "/search", "q"

    def answer(self, parameters):
        houses, on_street = self.search(parameters["q"])
        if houses or not on_street:
            return [self.place(house) for house in houses]
        street = self.place(on_street) | {"category": "highway", "type": "residential", "place_rank": 26}
        del street["address"]["house_number"]
        return [street | {"extratags": None, "name": on_street.street}]

    @staticmethod
    def place(house):
        return {
            "place_id": 1,
            "osm_type": "way",
            "osm_id": house.id,
            "lat": f"{house.lat:.7f}",
            "lon": f"{house.lon:.7f}",
            "category": "building",
            "type": "apartments",
            "place_rank": 30,
            "name": "",
            "display_name": house.address,
            "address": {"house_number": house.number, "road": house.street, "city": house.town, "state": house.region},
            "extratags": house.floors and {"building:levels": str(house.floors)},
        }

    def error(self, fault, parameters):
        return {"error": {"code": 503, "message": "Database connection failed"}}


class TwoGis(Service):
    """It also has the faults `bad_key` and `quota`."""

    NAME, PATH, QUESTION = "2gis", "/3.0/items/geocode", "q"

    @property
    def settings(self):
        return {"url": self.url, "key": KEY, "budget": 1_000_000, "rate": "1000/s"}

    def answer(self, parameters):
        if parameters.get("key") != KEY:
            return self.error("bad_key", parameters)
        houses, _ = self.search(parameters["q"])
        if not houses:
            return {"meta": {"code": 404, "error": {"type": "itemNotFound", "message": "Results not found"}}}
        exact = parameters["q"].lower().endswith
        items = [self.item(house, "exact" if exact(house.number.lower()) else "number") for house in houses]
        return {"meta": {"code": 200}, "result": {"total": len(items), "items": items}}

    @staticmethod
    def item(house, precision="exact"):
        return {
            "id": str(house.id),
            "type": "building",
            "address_name": f"{house.street}, {house.number}",
            "purpose_name": "Жилой дом",
            "point": {"lat": house.lat, "lon": house.lon},
            "address": {"components": [{"type": "street_number", "street": house.street, "number": house.number}]},
            "adm_div": [{"type": "region", "name": house.region}, {"type": "city", "name": house.town}],
            "search_attributes": {"dgis_address_details": {"precision": precision}},
            **({"floors": {"ground_count": house.floors}} if house.floors else {}),
        }

    def error(self, fault, parameters):
        code, kind, message = {
            "error_in_200": (500, "internalError", "Internal error"),
            "bad_key": (403, "forbidden", f"Authorization error, incorrect key {parameters.get('key')}"),
            "quota": (429, "quotaExceeded", "The monthly limit is exceeded"),
        }[fault]
        return {"meta": {"code": code, "error": {"type": kind, "message": message}}}


class Overpass(Service):
    """With `addressed=False` its buildings carry no address."""

    NAME, PATH, QUESTION = "overpass", "/api/interpreter", "data"

    def __init__(self, houses=(), *, addressed=True, **options):
        self.addressed = addressed
        super().__init__(houses, **options)

    def answer(self, parameters):
        circles = [
            tuple(map(float, found)) for found in re.findall(r"around:(\d+),([\d.]+),([\d.]+)", parameters["data"])
        ]
        near = [
            house
            for house in self.houses
            if any(abs(complex(house.lat - lat, (house.lon - lon) * 0.6)) * 111_320 < r + 10 for r, lat, lon in circles)
        ]
        return {"version": 0.6, "elements": [self.way(house, self.addressed) for house in near]}

    @staticmethod
    def way(house, addressed=True):
        corners = ((-1, -1), (-1, 1), (1, 1), (1, -1), (-1, -1))
        tags = {"building": "apartments", **({"building:levels": str(house.floors)} if house.floors else {})}
        if addressed:
            tags |= {"addr:street": house.street, "addr:housenumber": house.number}
        ring = [{"lat": house.lat + up * HALF_SIDE, "lon": house.lon + right * HALF_SIDE} for up, right in corners]
        return {"type": "way", "id": house.id, "tags": tags, "geometry": ring}

    def error(self, fault, parameters):
        return {"elements": [], "remark": 'runtime error: Query timed out in "query" at line 1 after 61 seconds.'}
