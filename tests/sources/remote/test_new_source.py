"""A remote source is one file and a line in the registry."""

import os
import re
import shutil
from pathlib import Path

import etazh as package
from etazh.model.sources import SERVICES
from tests.remote.processes import assert_complete, read_result, write_list, write_settings
from tests.remote.services import Service, town

SOURCE = Path(package.__file__).parent
LINE = 'Source("acme", "acme", Ability.GEOCODES, "© Acme", service=Service("acme:Acme")),'
FILE = """
from pydantic import TypeAdapter

from etazh.model.fields import Answer
from etazh.sources.remote.protocol import RemoteSource, Request


class Acme(RemoteSource):
    def request(self, questions):
        return Request("/find", {"text": questions[0].query})

    def read(self, questions, reply):
        reply.check_status()
        return [reply.parse(TypeAdapter(Answer))]
"""


class Acme(Service):
    NAME, PATH, QUESTION = "acme", "/find", "text"

    def answer(self, parameters):
        houses, _ = self.search(parameters["text"])
        if not houses:
            return {"status": "not_found"}
        return {"status": "matched", "lat": houses[-1].lat, "lon": houses[-1].lon, "floors": houses[-1].floors}


def test_a_new_source_is_asked_merged_checked_and_forgotten(etazh, monkeypatch, tmp_path):
    copy = shutil.copytree(SOURCE, tmp_path / "src/etazh")
    (copy / "sources/remote/acme.py").write_text(FILE, encoding="utf-8")
    registry = copy / "model/sources.py"
    registry.write_text(
        registry.read_text("utf-8").replace("        MAP,\n", f"        {LINE}\n        MAP,\n"), "utf-8"
    )
    monkeypatch.setenv("PYTHONPATH", str(copy.parent), prepend=os.pathsep)
    houses = town(3)
    write_list(houses)
    with Acme(houses) as server:
        write_settings(server)
        etazh("run", "list.csv", "--no-osm", "-o", "out.csv")
        assert "acme: it answered" in etazh("doctor").stdout
    assert_complete(read_result(), houses)
    assert {(row["floors_source"], row["attribution"]) for row in read_result()} == {("acme", "© Acme")}
    assert "3 answers" in etazh("forget", "acme", "--yes").stdout


def test_the_code_that_asks_sources_names_none():
    shared = [SOURCE / f"sources/remote/{name}.py" for name in ("client", "limits", "protocol", "replies")]
    shared += [
        file for name in ("dispatch", "doctor", "schedule", "settings") for file in SOURCE.glob(f"{name}/**/*.py")
    ]
    names = re.compile("|".join(SERVICES), re.IGNORECASE)
    assert [file.name for file in shared if names.search(file.read_text("utf-8"))] == []
