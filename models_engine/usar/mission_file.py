"""A mission as one small file, so that its log need be read only once."""

import gzip
import zlib
from functools import lru_cache
from pathlib import Path

from pydantic import ValidationError

from models_engine.errors import InputError, describe
from models_engine.usar.mission import Mission


def mission_bytes(mission: Mission) -> bytes:
    return gzip.compress(mission.model_dump_json().encode(), compresslevel=6, mtime=0)


def load_mission(data: bytes) -> Mission:
    """For what `mission_bytes` wrote. Users' files go through `read_mission`."""
    try:
        return Mission.model_validate_json(gzip.decompress(data))
    except (OSError, EOFError, zlib.error) as error:
        raise InputError("The stored mission is damaged. Upload its files again.") from error
    except ValidationError as error:
        raise InputError(f"The stored mission cannot be read: {describe(error)[:200]}") from error


@lru_cache(maxsize=4)
def read_mission_copy(path: Path) -> Mission:
    """One that a design names by the hash of its JSON, and that therefore never changes."""
    return Mission.model_validate_json(path.read_bytes())
