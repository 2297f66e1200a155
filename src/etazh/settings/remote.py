"""Remote sources and how they are asked."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal, Self, cast
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, SecretStr, field_validator, model_validator

from etazh.settings.durations import Duration
from etazh.settings.section import InvalidValue, Section
from etazh.settings.urls import split_url

Period = Literal["day", "month", "total"]
RATE_UNITS = {"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3_600, "hour": 3_600}


@dataclass(frozen=True)
class Budget:
    """So many requests in a calendar day or month (UTC), or in all."""

    requests: int
    period: Period

    def __str__(self) -> str:
        return f"{self.requests:,} requests" + ("" if self.period == "total" else f" a {self.period}")


def _per_second(value: object) -> object:
    if not isinstance(value, str):
        return value
    found = re.fullmatch(r"(\d+(?:\.\d+)?)(?:/([a-z]+))?", value.replace(" ", "").lower())
    if not found or (unit := found[2] or "s") not in RATE_UNITS:
        raise InvalidValue("settings.write_rate")
    return float(found[1]) / RATE_UNITS[unit]


def _budget(value: object) -> object:
    if isinstance(value, Budget):
        return value
    found = re.fullmatch(r"(\d{1,12})(?:/(day|month))?", re.sub(r"[ _]", "", str(value)).lower())
    if not found:
        raise InvalidValue("settings.write_budget")
    return Budget(int(found[1]), cast(Period, found[2] or "total"))


# Requests a second.
Rate = Annotated[float, BeforeValidator(_per_second), Field(gt=0, allow_inf_nan=False)]


class SourceSettings(Section):
    """The limits hold for every thread, process and machine that shares the database."""

    url: str = Field(repr=False)
    rate: Rate | None = None
    connections: int | None = Field(default=None, ge=1)
    budget: Annotated[Budget, BeforeValidator(_budget)] | None = None
    timeout: Duration = 120
    connect_timeout: Duration = 20

    @field_validator("url")
    @classmethod
    def _http(cls, url: str) -> str:
        if split_url(url, "http", "https") is None:
            raise InvalidValue("settings.write_url")
        return url

    @property
    def host(self) -> str:
        return (urlsplit(self.url).hostname or "").rstrip(".")


class TwoGisSettings(SourceSettings):
    url: str = Field(default="https://catalog.api.2gis.com", repr=False)
    key: SecretStr
    rate: Rate | None = 10

    @field_validator("key")
    @classmethod
    def _not_blank(cls, key: SecretStr) -> SecretStr:
        if not (bare := key.get_secret_value().strip()):
            raise ValueError("the key is empty")
        return SecretStr(bare)

    @model_validator(mode="after")
    def _has_budget(self) -> Self:
        if self.budget is None:
            raise ValueError('2GIS charges for requests, so set a budget, such as budget = "300000/month"')
        return self


class Sources(Section):
    """A source is on once its table is there."""

    twogis: TwoGisSettings | None = Field(default=None, alias="2gis")
    nominatim: SourceSettings | None = None
    overpass: SourceSettings | None = None

    @property
    def enabled(self) -> dict[str, SourceSettings]:
        named = zip(SOURCE_NAMES, (self.twogis, self.nominatim, self.overpass), strict=True)
        return {name: source for name, source in named if source is not None}


SOURCE_NAMES = ("2gis", "nominatim", "overpass")


class RemoteSettings(Section):
    batch_size: int = Field(default=10, ge=1, le=500)
    threads: int = Field(default=30, ge=1, le=1_000)
    attempts: int = Field(default=10, ge=1, le=100)
    first_pause: Duration = 0.25  # before the second attempt; each later pause doubles
    longest_pause: Duration = 30
    patience: Duration = 600  # how long a dead source is probed before the run goes on without it
    stop_grace: Duration = 30  # how long the batches in hand may take after a signal
    lease: Duration = 30  # how long a worker or a run may be silent before it counts as dead
