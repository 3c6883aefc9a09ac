"""A stored study keeps its names and its items when its folder is loaded again."""

import pytest

from studies.design.archive import import_study
from studies.design.drafts import draft_of
from studies.document import Role
from studies.importing import EXAMPLE
from studies.models import User
from tests.stored.opening import FOLDER
from tests.studies.building import unwatched
from tests.studies.folders import loaded_again, read


def names_in(design):
    return [(block.key, block.condition, step.key, step.item_ids) for block, step in design.steps(Role.TASK)]


@pytest.mark.slow
def test_the_example_folder_gives_a_stored_study_the_names_that_it_had(db):
    with (FOLDER / "4/folder.zip").open("rb") as file:
        study = import_study(file, "folder.zip", "s", User.objects.create_user("owner"), unwatched)
    before = names_in(draft_of(study))
    assert names_in(read(EXAMPLE).task) != before
    loaded_again(study, EXAMPLE)
    *kept, (_, _, added, _) = names_in(draft_of(study))
    # The stored study was made from an example that had no page of its own.
    assert (kept, added) == (before, "route")
