"""The base of every table in etazh.toml."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel, ConfigDict

from etazh.errors import BadInput


class InvalidValue(BadInput, ValueError):
    """Raised by a validator. Pydantic gathers these, and `load_settings` names the setting of each."""

    @classmethod
    @contextmanager
    def about(cls, flag: str) -> Iterator[None]:
        """For a value that comes from a flag, not a setting."""
        try:
            yield
        except InvalidValue as error:
            raise BadInput("common.about", subject=flag, message=error.message) from None


class Section(BaseModel):
    """Unknown keys are errors, and values never show in error text, since some are secrets."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, defer_build=True)
