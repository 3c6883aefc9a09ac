"""What a language model would be sent, before it is added."""

from typing import TYPE_CHECKING, Any

from models_engine import catalog
from studies.design.trial_order import written_plan
from studies.models import Script, Study, Version

if TYPE_CHECKING:
    from studies.modelling.language_models import Preview


def preview_of(study: Study, model: str, parameters: dict[str, Any], seed: int) -> "Preview | None":
    """Return what adding this model would send to its server, or None for a model that sends nothing."""
    observer = catalog.observer_class(model)
    if not observer.is_remote:
        return None
    from studies.modelling.language_models import preview

    has_history = observer.Parameters.read(parameters).model_dump()[observer.learns_if]
    versions = list(study.published_versions())
    if has_history and versions:
        return preview(
            study, (script for version in versions for script in version.scripts.all()), parameters, seed
        )
    # Without history, an item's requests are the same in every order.
    written = (
        Script(version=version, places=version.design.script_in(written_plan(version.design, condition)))
        for version in versions or [Version(study=study, content_id=study.draft_id)]
        for condition in version.design.conditions
    )
    return preview(study, written, parameters, seed)
