"""The preset `library`: a published experiment to run again, with the original's answers imported."""

from typing import Any, Literal

from pydantic import Field

from studies.design.presets.frame import reworded
from studies.importing import preset as folder
from studies.importing.loading import keep_for
from studies.jobs import Progress
from studies.library import ENTRIES, entry_named
from studies.library.folders import contents_of
from studies.modelling.parameter_choices import picks
from studies.models import Study

SUMMARY = (
    "A published experiment from the library, to run again. Its files are fetched from its authors' repository, "
    "and their people's answers are imported."
)
OWN = "Empty gives the experiment's own."


class Parameters(folder.Parameters):
    experiment: Literal[tuple(ENTRIES)] = Field(next(iter(ENTRIES)), title="Experiment")  # type: ignore[valid-type]
    title: str = Field("", max_length=100, title="Title", description=f"Shown to participants. {OWN}")
    instructions: str = Field("", max_length=20_000, title="Instructions", description=f"Markdown. {OWN}")
    shuffle: bool = reworded("shuffle", True)
    source: str = picks("nothing", "")
    loaded: str = picks("nothing", "")
    """The experiment whose trials and answers the study holds."""


def prepare(parameters: Parameters, progress: Progress, study: Study) -> dict[str, Any]:
    """Load the experiment into the study unless it is there, and return the parameters that this fills in."""
    is_loaded = parameters.loaded == parameters.experiment
    # A copy or an archive of a study comes without the answers.
    if is_loaded and parameters.responses and parameters.title and parameters.instructions:
        return {}
    of_another = () if is_loaded else parameters.from_files.split(",")
    texts = parameters.model_dump(include={"title", "instructions"})
    chosen = texts | {"quiz_tries": parameters.quiz_tries} if parameters.is_stated("quiz_tries") else texts
    given = {name: value for name, value in chosen.items() if value and name not in of_another}
    with contents_of(entry_named(parameters.experiment), progress, given) as contents:
        kept = keep_for(study, contents)
    return kept | {"shuffle": parameters.shuffle, "loaded": parameters.experiment}


LIBRARY = folder.FOLDER._replace(summary=SUMMARY, Parameters=Parameters, prepare=prepare)
