"""The demo's video study. A worker prepares it, so that nothing else waits for it."""

from models_engine.progress import stages
from studies import jobs
from studies.design.generation import create_study, generate
from studies.design.publishing import publish
from studies.design.video.clips import render_clips
from studies.models import Study, User
from studies.participation.simulation import queue_cohort

SLUG = "rescue-demo"
COHORT_SIZE = 12
# Keywords propose its decision points, so that it opens before the starter models are trained.
PARAMETERS = {"simulated_missions": 1, "simulated_length_s": 240, "segments": 6, "marker_talk": "keywords"}


def video_demo(owner: User) -> Study:
    """A start that was interrupted is resumed."""
    study = Study.objects.filter(slug=SLUG).first() or create_study(
        SLUG, owner, "usar-team", PARAMETERS, seed=0
    )
    last = jobs.latest("video_demo", study_id=study.pk)
    if study.live is None and not (last and last.is_active):
        jobs.enqueue("video_demo", "Prepare the video study", study=study, study_id=study.pk)
    return study


def prepare(progress: jobs.Progress, study_id: int) -> None:
    building, rendering = stages(progress, 1, 6)
    if Study.objects.filter(pk=study_id, draft=None).exists():
        generate(building, study_id)
    render_clips(rendering, study_id)
    study = Study.objects.get(pk=study_id)
    if study.live is None:
        publish(study)
        queue_cohort(study, COHORT_SIZE)
