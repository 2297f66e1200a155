"""Remote sources and how they are asked."""

import re
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, create_model, field_validator

from etazh.messages import Message
from etazh.model.sources import SERVICES, Service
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

    @property
    def description(self) -> Message:
        return Message(f"settings.budget_{self.period}", count=self.requests)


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
    key: SecretStr | None = None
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

    @field_validator("key")
    @classmethod
    def _strip(cls, key: SecretStr | None) -> SecretStr | None:
        return key and SecretStr(key.get_secret_value().strip())

    @property
    def host(self) -> str:
        return (urlsplit(self.url).hostname or "").rstrip(".")


def _with_defaults(service: Service, table: object) -> object:
    defaults = {name: value for name in ("url", "rate") if (value := getattr(service, name))}
    return defaults | table if isinstance(table, dict) else table


def _check_payment(name: str, source: SourceSettings) -> SourceSettings:
    if not SERVICES[name].paid:
        if source.key is not None:
            raise InvalidValue("settings.takes_no_key", source=name)
    elif not source.key:
        raise InvalidValue("settings.needs_key", source=name, variable=f"ETAZH_SOURCES__{name.upper()}__KEY")
    elif source.budget is None:
        raise InvalidValue("settings.needs_budget", source=name)
    return source


class Sources(Section):
    """`SourceTables` adds a field for each remote source in the registry. A source is on once its table is there."""

    @property
    def enabled(self) -> dict[str, SourceSettings]:
        return {name: source for name, source in self if source is not None}


def _table_field(name: str) -> Any:
    validators = BeforeValidator(partial(_with_defaults, SERVICES[name])), AfterValidator(partial(_check_payment, name))
    return Annotated[SourceSettings, *validators] | None, None


if TYPE_CHECKING:
    SourceTables = Sources
else:
    SourceTables = create_model("SourceTables", __base__=Sources, **{name: _table_field(name) for name in SERVICES})


class RemoteSettings(Section):
    batch_size: int = Field(default=10, ge=1, le=500)
    threads: int = Field(default=30, ge=1, le=1_000)
    attempts: int = Field(default=10, ge=1, le=100)
    first_pause: Duration = 0.25  # before the second attempt; each later pause doubles
    longest_pause: Duration = 30
    patience: Duration = 600  # how long a dead source is probed before the run goes on without it
    stop_grace: Duration = 30  # how long the batches in hand may take after a signal
    lease: Duration = 30  # how long a worker or a run may be silent before it counts as dead

    @property
    def heartbeat(self) -> float:
        """Seconds between a worker's or a run's signs of life."""
        return min(1, self.lease / 6)
