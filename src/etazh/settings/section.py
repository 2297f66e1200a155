"""The base of every table in etazh.toml."""

from pydantic import BaseModel, ConfigDict

from etazh.errors import BadInput


class InvalidValue(BadInput, ValueError):
    """Raised by a validator. Pydantic gathers these, and `load_settings` names the setting of each."""


class Section(BaseModel):
    """Unknown keys are errors, and values never show in error text, since some are secrets."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, defer_build=True)
