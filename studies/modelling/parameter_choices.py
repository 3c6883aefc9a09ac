"""Parameters that pick one of a researcher's own things. They name it by content hash, never by row id."""

from typing import Any, Literal

from pydantic import Field

from models_engine.networks.model_cards import STARTER, ModelChoice
from models_engine.questions import Value
from studies.modelling.trained_models import digest_of, models_for_choice
from studies.models import Mission, Recording

Picks = Literal["missions", "recording", "table", "nothing"] | ModelChoice
"""What a parameter picks. A parameter that picks "nothing" is kept off the forms."""


def picks(what: Picks, default: Any, title: str = "", description: str = "") -> Any:
    extra: dict[str, Any] = {"picks": what}
    return Field(default, title=title, description=description, json_schema_extra=extra)


def picks_of(schema: type[Value]) -> dict[str, Picks]:
    """Return what each of the schema's fields picks, by the field's name."""
    extras: dict[str, Any] = {
        name: field.json_schema_extra or {} for name, field in schema.model_fields.items()
    }
    return {name: extra["picks"] for name, extra in extras.items() if "picks" in extra}


def choices(owner_id: int, what: Picks) -> dict[str, str]:
    """Return the label of each value that this researcher may pick."""
    if isinstance(what, ModelChoice):
        return built_in(what) | {digest_of(row): str(row) for row in models_for_choice(owner_id, what)}
    if what == "missions":
        missions = Mission.objects.filter(owner_id=owner_id).only("trial", "simulated", "fingerprint")
        return {row.fingerprint: str(row) for row in missions.order_by("trial", "pk")}
    return dict(Recording.objects.filter(owner_id=owner_id).values_list("digest", "name"))


def built_in(what: Picks) -> dict[str, str]:
    """Return the labels of the choices that come with Onlooker, by value."""
    if not isinstance(what, ModelChoice):
        return {}
    starter = {STARTER: "The starter (simulated data)"} if what.has_starter else {}
    return starter | {name: name for name in what.built_in}
