"""The demo's studies. All but the first are prepared by a worker, so that a newcomer waits for none of them."""

from models_engine.progress import stages, unwatched
from studies import jobs
from studies.catalog import Demo, domains, queue_media
from studies.design.drafts import draft_of
from studies.design.generation import create_study, generate
from studies.design.publishing import publish
from studies.importing import EXAMPLE
from studies.models import Pool, Study, User
from studies.participation.simulation import queue_cohort


def demos() -> dict[str, Demo]:
    return {slug: demo for domain in domains() for slug, demo in domain.demos.items()}


def start_demos(owner: User, progress: jobs.Progress) -> None:
    """Prepare the first demo study, and queue the others. A start that was interrupted is resumed."""
    for slug in list(demos())[:1]:
        prepare(progress, owner.pk, slug)
    for slug in demos():
        last = jobs.latest("demo", owner_id=owner.pk, slug=slug)
        if not (is_ready(slug) or (last and last.is_active)):
            jobs.enqueue("demo", f"Prepare {slug}", queue="long", owner=owner, owner_id=owner.pk, slug=slug)


def is_ready(slug: str) -> bool:
    return Study.objects.filter(slug=slug, live__isnull=False).exists()


def prepare(progress: jobs.Progress, owner_id: int, slug: str) -> None:
    study = Study.objects.filter(slug=slug).first() or _created(slug, User.objects.get(pk=owner_id))
    if study.live is None:
        building, rendering = stages(progress, 1, 3)
        if study.draft_id is None:
            generate(building, study.pk)
            study.refresh_from_db()
        for job in queue_media(study, draft_of(study), wake_worker=False):
            jobs.finish(job, rendering)
        publish(study)
    cohort_size = demos()[slug].simulated_participants
    if cohort_size and not (
        study.jobs.filter(name="simulate").exists() or study.visits.filter(pool=Pool.SIMULATED).exists()
    ):
        queue_cohort(study, cohort_size)


def _created(slug: str, owner: User) -> Study:
    preset, parameters, _ = demos()[slug]
    if preset != "folder":
        return create_study(slug, owner, preset, parameters, seed=0)
    from studies.importing.files import opened
    from studies.importing.loading import new_from_folder, read_folder

    with opened(EXAMPLE, EXAMPLE.name) as folder:
        new_from_folder(slug, owner, read_folder(folder, unwatched))
    return Study.objects.get(slug=slug)
