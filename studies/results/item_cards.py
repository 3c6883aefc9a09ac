"""The name, wording and picture by which a study's report shows each item."""

import base64
import io
from functools import partial
from typing import Any

from models_engine.errors import InputError
from models_engine.questions import Stimulus
from models_engine.questions.trial import MediaPath, Sketch
from models_engine.scoring.presentation.items import listed_items
from models_engine.scoring.results import ItemCard, Results
from studies.design.across_versions import published_steps
from studies.modelling.media import stored_path
from studies.models import Study

PICTURE_PX = (280, 200)
MOST_LETTERS = 240


def item_cards(study: Study, report: Results) -> dict[str, ItemCard]:
    """Return the cards of the items that the report lists. They show nothing from after the cut."""
    listed = {own.item for group in report.groups for own in listed_items(group)}
    steps = [step for step in published_steps(study) if listed.intersection(step.item_ids)]
    cards = {}
    for step in steps:
        evidence = step.showing().evidence if step.stimulus else None
        still = _still(evidence, partial(stored_path, study.owner_id)) if evidence else {}
        # The text around a picture is mostly the same instruction on every trial.
        read = [evidence.as_text() if evidence else "", "" if still else step.text]
        text = _shortened(" ".join(read))
        for item, question in step.items():
            if item in listed:
                cards[item] = ItemCard(
                    name=step.item_name(question), prompt=question.prompt, text=text, **still
                )
    return cards


def _shortened(text: str) -> str:
    """Return the start of a long text. It is cut by letters, since some scripts have no spaces."""
    text = " ".join(text.split())
    return text if len(text) <= MOST_LETTERS else f"{text[:MOST_LETTERS]}…"


def _still(evidence: Stimulus, find: MediaPath) -> dict[str, Any]:
    """Return a card's `sketch` or `picture`, if the stimulus has one. A missing file does not stop the report."""
    try:
        still = evidence.still(find)
    except (InputError, OSError):
        return {}
    if still is None:
        return {}
    if isinstance(still, Sketch):
        return {"sketch": still}
    still.thumbnail(PICTURE_PX)
    packed = io.BytesIO()
    still.convert("RGB").save(packed, "JPEG", quality=80)
    return {"picture": base64.b64encode(packed.getvalue()).decode()}
