"""The parameters that the search-and-rescue presets share."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from models_engine.errors import InputError
from models_engine.networks.model_cards import STARTER
from models_engine.usar.observers import MARKER_TALK
from models_engine.usar.utterances.keywords import Keywords
from studies.modelling.parameter_choices import picks
from studies.models import Mission

KEYWORDS = Keywords.name


def networks() -> Any:
    return Field(True, title="Run the networks", description="Without them, only the baselines answer.")


def talk_model() -> Any:
    return picks(
        MARKER_TALK,
        STARTER,
        "Talk classifier",
        "For the models that the study is first published with. Others can be added afterwards.",
    )


def missions_named(owner_id: int, fingerprints: Sequence[str]) -> list[Mission]:
    rows = {
        row.fingerprint: row
        for row in Mission.objects.filter(owner_id=owner_id, fingerprint__in=fingerprints)
    }
    if absent := [name for name in fingerprints if name not in rows]:
        raise InputError(f"The mission {absent[0][:12]} is not among those of this study's owner. Upload it.")
    return [rows[name] for name in dict.fromkeys(fingerprints)]
