"""The dashboard."""

import re
from typing import Annotated

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import NoDecode

from etazh.settings.section import InvalidValue, Section

_TILES = re.compile(r"(https?://[A-Za-z0-9.\-]+(?::[0-9]+)?)/\S+")
_HOST = re.compile(r"([a-z0-9_.\-]+|\[[0-9a-f:]+\])(:[0-9]+)?")


class WebSettings(Section):
    password: SecretStr | None = None
    allowed_hosts: Annotated[tuple[str, ...], NoDecode] = ()  # as they stand in the browser's address bar
    max_upload_mb: float = Field(default=200, gt=0)
    tiles: str | None = None  # browsers fetch the background from this template
    tiles_attribution: str = ""

    @field_validator("password")
    @classmethod
    def _blank_is_none(cls, password: SecretStr | None) -> SecretStr | None:
        return password if password and password.get_secret_value().strip() else None

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _split_hosts(cls, hosts: object) -> object:
        return re.findall(r"[^\s,]+", hosts) if isinstance(hosts, str) else hosts

    @field_validator("allowed_hosts")
    @classmethod
    def _names(cls, hosts: tuple[str, ...]) -> tuple[str, ...]:
        if not all(_HOST.fullmatch(host.lower()) for host in hosts):
            raise InvalidValue("settings.write_hosts")
        return tuple(host.lower() for host in hosts)

    @field_validator("tiles")
    @classmethod
    def _template(cls, tiles: str | None) -> str | None:
        if tiles and not (_TILES.fullmatch(tiles) and all(part in tiles for part in ("{z}", "{x}", "{y}"))):
            raise InvalidValue("settings.write_tiles")
        return tiles or None

    @property
    def tiles_origin(self) -> str | None:
        found = _TILES.fullmatch(self.tiles or "")
        return found[1] if found else None
