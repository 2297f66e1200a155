"""Settings: flags, then ETAZH_* variables, then etazh.toml."""

import os
import tomllib
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

import platformdirs
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from etazh.errors import BadInput
from etazh.messages import Message
from etazh.model.sources import CORRECTION, DEFAULT_ORDER
from etazh.settings.lanes import Lane, ProbeSettings
from etazh.settings.maps import MapSettings, OpenDataSettings
from etazh.settings.remote import RemoteSettings, SourceTables
from etazh.settings.section import InvalidValue
from etazh.settings.web import WebSettings

PREFIX, NESTING, FILE_SUFFIX = "ETAZH_", "__", "_FILE"
# What a value should have been, by the first word of the type of Pydantic's fault.
_KINDS = {kind: kind for kind in ("int", "float", "bool", "string", "url", "tuple", "dict")} | {
    "missing": "given",
    "path": "string",
    "model": "dict",
}


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_nested_delimiter=NESTING,
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
    )

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("etazh", appauthor=False))
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    contact: str | None = None
    timezone: str | None = None
    lang: Literal["en", "ru"] = "en"
    osm: tuple[Path, ...] = ()
    registers: tuple[Path, ...] = ()
    merge_order: tuple[str, ...] = DEFAULT_ORDER
    maps: MapSettings = Field(default_factory=MapSettings)
    open_data: OpenDataSettings = Field(default_factory=OpenDataSettings)
    sources: SourceTables = Field(default_factory=SourceTables)
    remote: RemoteSettings = Field(default_factory=RemoteSettings)
    lanes: dict[str, Lane] = Field(default_factory=dict)
    probe: ProbeSettings = Field(default_factory=ProbeSettings)
    web: WebSettings = Field(default_factory=WebSettings)

    @property
    def user_agent(self) -> str:
        contact = quote(self.contact or "", safe=" @:/+,;=?&<>")
        return f"etazh/{version('etazh')}" + (f" ({contact})" if contact else "")

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        try:
            return home.expanduser().resolve()
        except (RuntimeError, OSError, ValueError):  # an unknown ~user, or a loop of links
            raise InvalidValue("settings.bad_path", path=home) from None

    @field_validator("merge_order")
    @classmethod
    def _complete(cls, order: tuple[str, ...]) -> tuple[str, ...]:
        """Sources left out follow in their default order; corrections lead unless they are placed."""
        if not set(order) <= set(DEFAULT_ORDER):
            raise InvalidValue("settings.unknown_source", sources=DEFAULT_ORDER)
        lead: tuple[str, ...] = () if CORRECTION.rank in order else (CORRECTION.rank,)
        return tuple(dict.fromkeys(lead + order + DEFAULT_ORDER))

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """Variables outrank the constructor's arguments, which carry etazh.toml and the values of _FILE variables."""
        assert isinstance(env_settings, EnvSettingsSource)
        variables = env_settings.env_vars.items()
        env_settings.env_vars = {name: value for name, value in variables if not name.upper().endswith(FILE_SUFFIX)}
        return env_settings, init_settings


def load_settings(config: Path | None = None) -> Settings:
    """Read `config` (else etazh.toml in the working folder, if any) and the environment."""
    path = config or Path("etazh.toml")
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig")) if config or path.exists() else {}
    except (OSError, ValueError) as error:
        raise BadInput("settings.unreadable", file=path, reason=str(error)) from None
    try:
        _read_variables(values)
        return Settings(**values)
    except ValidationError as error:
        faults = [_describe(fault) for fault in error.errors()]
    except InvalidValue as error:
        faults = [error.message]
    except SettingsError as error:
        faults = [Message("common.verbatim", text=str(error))]
    raise BadInput("settings.bad", faults=faults)


def settings_stamp(config: Path | None = None) -> object:
    """Differs whenever `load_settings` might give another result, and takes far less time."""
    variables = tuple((name, os.environ[name]) for name in os.environ if name.startswith((PREFIX, "XDG_", "HOME")))
    files = [config or Path("etazh.toml"), *(Path(value) for name, value in variables if name.endswith(FILE_SUFFIX))]
    try:
        return Path.cwd(), variables, *(file.exists() and file.read_bytes() for file in files)
    except OSError:
        return object()


def _describe(fault: Mapping[str, Any]) -> Message:
    """One of Pydantic's faults, by its type and limits. The value is left out, since it may be a secret."""
    name, kind, context = ".".join(map(str, fault["loc"])), fault["type"], fault.get("ctx", {})
    if kind == "extra_forbidden":
        return Message("settings.unknown", name=name)
    if isinstance(context.get("error"), BadInput):
        cause = context["error"].message
    elif limit := next((limit for limit in ("gt", "ge", "le", "expected") if limit in context), None):
        cause = Message(f"settings.must_be_{limit}", limit=str(context[limit]).replace(" or", ","))
    else:
        cause = Message(f"settings.must_be_{_KINDS.get(kind.partition('_')[0], 'valid')}")
    return Message("common.about", subject=name, message=cause)


def _read_variables(values: dict[str, Any]) -> None:
    """Refuse unknown variables, and take each ETAZH_X_FILE as the file that holds the value of ETAZH_X."""
    for variable, content in os.environ.items():
        if not variable.startswith(PREFIX) or not content:
            continue
        path = variable.removeprefix(PREFIX).removesuffix(FILE_SUFFIX).lower().split(NESTING)
        if path[0] not in Settings.model_fields:
            raise InvalidValue("settings.unknown", name=variable)
        if variable.endswith(FILE_SUFFIX):
            table = values
            for name in path[:-1]:
                if not isinstance(table := table.setdefault(name, {}), dict):
                    raise InvalidValue("settings.not_a_table", variable=variable, name=name)
            table[path[-1]] = _read_secret(variable, Path(content))


def _read_secret(variable: str, file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else error.reason
        raise InvalidValue("settings.bad_secret_file", variable=variable, file=file, reason=reason) from None
