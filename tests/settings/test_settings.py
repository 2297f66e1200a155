"""Settings that cannot be used end in exit code 2, and no password is shown."""

import re
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr

from etazh.errors import BadInput
from etazh.messages import Language
from etazh.settings import load_settings
from etazh.settings.urls import parse_broker_url, parse_database_url
from tests.remote.processes import write_list
from tests.remote.services import town
from tests.servers import free_port

RUN = ("run", "list.csv", "--no-osm", "-o", "out.csv")
passwords = st.lists(st.sampled_from([*"@/#?:%&=[] ", "hunter2", "7"]), min_size=1, max_size=6).map("".join)


@pytest.fixture(autouse=True)
def cluster(monkeypatch):
    write_list(town(1))
    monkeypatch.setenv("ETAZH_SOURCES__NOMINATIM__URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("ETAZH_DATABASE_URL", f"postgresql://etazh@127.0.0.1:{free_port()}/etazh")
    monkeypatch.setenv("ETAZH_BROKER_URL", f"redis://127.0.0.1:{free_port()}")


@pytest.mark.parametrize("command", [("status",), RUN, ("worker",)])
def test_a_database_password_with_an_at_sign_is_explained_and_not_shown(etazh, monkeypatch, command):
    monkeypatch.setenv("ETAZH_DATABASE_URL", f"postgresql://etazh:x@hunter2@127.0.0.1:{free_port()}/etazh")
    done = etazh(*command, code=2)
    assert "%40" in done.stderr and "hunter2" not in done.stdout + done.stderr


@given(passwords)
@pytest.mark.parametrize("url", ["postgresql://etazh:{}@db:5432/etazh", "postgresql://me@db:5432/etazh?password={}"])
def test_no_piece_of_a_database_password_passes_for_the_host(url, password):
    try:
        assert parse_database_url(SecretStr(url.format(password))).host == "db"
    except BadInput as error:
        assert "hunter2" not in str(error)
    encoded = parse_database_url(SecretStr(url.format(quote(password, safe=""))))
    assert (encoded.host, encoded.password or encoded.query["password"]) == ("db", password)


@pytest.mark.parametrize("password", ["x@hunter2#y", "x@hunter2/y", "hunter2/y", "1?hunter2", "x@hunter2?a=b"])
def test_no_piece_of_a_broker_password_passes_for_the_host(password):
    with pytest.raises(BadInput, match="percent-encoded"):
        parse_broker_url(SecretStr(f"redis://:{password}@redis:6379/0"))


@pytest.mark.parametrize(
    "url", ["sqlite://", "sqlite:///", "sqlite:///:memory:", "sqlite://etazh.db", "sqlite:///no/folder.db", "mysql://h"]
)
def test_a_database_url_must_name_a_server_or_a_file(url):
    with pytest.raises(BadInput, match="database_url"):
        parse_database_url(SecretStr(url))


@pytest.mark.parametrize(
    ("variable", "value", "command"),
    [
        ("ETAZH_DATABASE_URL", "sqlite://", RUN),
        ("ETAZH_DATABASE_URL", "sqlite:///etazh.db?timeout=long", ("status",)),
        ("ETAZH_HOME", "~nouser/x", ("status",)),
        ("ETAZH_BROKER_URL", "redis://127.0.0.1:1/x", ("worker",)),
        ("ETAZH_BROKER_URL", "redis://127.0.0.1:1/0?colour=red", ("worker",)),
        ("ETAZH_BROKER_URL", "redis://127.0.0.1:1/x", (*RUN, "--cluster")),
    ],
)
def test_a_bad_url_or_path_is_one_line_and_exit_code_2(etazh, monkeypatch, variable, value, command):
    monkeypatch.setenv(variable, value)
    [line] = etazh(*command, code=2).stderr.splitlines()
    assert variable.removeprefix("ETAZH_").lower() in line


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("ETAZH_CONTACT_FILE", "absent", "cannot read absent"),
        ("ETAZH_CONTACT_FILE", "utf16", "as UTF-8"),
        ("ETAZH_TIMEZONE__X_FILE", "list.csv", "not a table"),
        ("ETAZH_SOURCES__NOMINATIM__URL", "http://me:1/hunter2@geo", "write a URL"),
        ("ETAZH_SOURCES__NOMINATIM__URL", "http://a..b", "write a URL"),
    ],
)
def test_a_variable_that_cannot_be_used_is_explained(monkeypatch, variable, value, words):
    Path("etazh.toml").write_text('timezone = "UTC"', encoding="utf-8")
    Path("utf16").write_text("hunter2", encoding="utf-16")
    monkeypatch.setenv(variable, value)
    with pytest.raises(BadInput, match=words) as raised:
        load_settings()
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        *("lang = 'hunter2'", "osm = 'hunter2'", "merge_order = ['hunter2']", "maps = 'hunter2'", "contact = 5"),
        *("remote.threads = 'hunter2'", "remote.threads = 0", "remote.threads = 5000", "maps.timeout = 0"),
        *("maps.base_url = 'hunter2'", "open_data.fetch = 'hunter2'", "[sources.overpass]", "maps.pause = 'hunter2'"),
    ],
)
def test_a_bad_value_is_named_in_russian_and_not_shown(text):
    Path("etazh.toml").write_text(text, encoding="utf-8")
    with pytest.raises(BadInput) as raised:
        load_settings()
    said = Language("ru").word(raised.value.message)
    assert re.search(r"[a-z]\w+(\.0)?: [а-я]", said) and not re.search("hunter2|[a-z]+ [a-z]+|не подходит", said), said
