"""Immutable, validated values that travel as JSON."""

import hashlib
import json
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from models_engine.errors import InputError, describe


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def read(cls, data: Any) -> Self:
        """Validate users' data, raising an InputError that names each bad field."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise InputError(describe(error)) from error

    def non_default_fields(self) -> dict[str, Any]:
        """Return the fields that differ from their defaults, so that adding a field changes no fingerprint."""
        return self.model_dump(mode="json", exclude_defaults=True)


def fingerprint(data: Any) -> str:
    """Return the SHA-256 of JSON data, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(data, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
