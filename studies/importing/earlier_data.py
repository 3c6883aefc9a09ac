"""The answers and predictions that came in a folder. They need a version, so they are taken in with each."""

from models_engine.errors import InputError
from models_engine.scoring import read_predictions
from studies.importing.imported_answers import Answers
from studies.importing.imported_pool import store_answers
from studies.modelling.item_names import ItemNames
from studies.modelling.media import kept_table
from studies.modelling.uploaded_predictions import store_predictions
from studies.models import Pool, Study, Version


def take_in(study: Study, version: Version) -> None:
    """Answers move on to each new version, unless someone has excluded, erased or replaced any by hand."""
    parameters, pool = version.recipe["parameters"], study.visits.filter(pool=Pool.IMPORTED)
    answers, predictions, source = (parameters[name] for name in ("responses", "predictions", "source"))
    source = source or "the study’s folder"
    is_untouched = study.imported.get("folders_visits") == pool.filter(excluded=False).count()
    is_behind = pool.exclude(version=version).exists() or study.imported.get("source") != source
    if answers and (study.imported.get("from_folder") != answers or (is_untouched and is_behind)):
        store_answers(study, Answers.model_validate_json(kept_table(study.owner_id, answers).read()), source)
        study.imported |= {"from_folder": answers, "folders_visits": pool.count()}
        study.save(update_fields=["imported"])
    if predictions:
        table = read_predictions(kept_table(study.owner_id, predictions).read(), "predictions.csv")
        asked = ItemNames(each.design for each in study.published_versions()).questions
        try:
            store_predictions(study, table[table["item"].isin(asked)], "predictions.csv")
        except InputError as error:
            raise InputError(
                f"{study} is published, but without the folder’s predictions. {error}"
            ) from error
