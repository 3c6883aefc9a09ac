"""The whole chain on one mission: talk, intervals, then each rescuer's legend."""

from django.db import transaction

from models_engine import usar
from studies import jobs
from studies.domains.usar.missions import opened
from studies.domains.usar.training import classifier
from studies.modelling.trained_models import chosen_rows
from studies.models import Mission, Timeline, TrainedModel


@transaction.atomic
def start_timeline(
    mission: Mission, talk: TrainedModel | None, model: TrainedModel | None, team: bool
) -> None:
    network = model and f"{'team-gru' if team else 'gru'} {model}"
    title = f"{network or 'count-rule'}, with talk found by {talk or 'keywords'}"
    timeline = Timeline.objects.create(mission=mission, title=title)
    timeline.job = jobs.enqueue(
        "timeline",
        f"Infer the beliefs in {mission}",
        owner=mission.owner,
        timeline_id=timeline.pk,
        talk=[talk.pk] if talk else [],
        model=[model.pk] if model else [],
        team=team and model is not None,
    )
    timeline.save(update_fields=["job"])


def make_timeline(
    progress: jobs.Progress, timeline_id: int, talk: list[int], model: list[int], team: bool
) -> None:
    row = Timeline.objects.filter(pk=timeline_id).first()
    if row is None:
        return
    mission, beliefs = opened(row.mission)
    source = chosen_rows(TrainedModel, model)[0].path if model else "count-rule"
    timeline = usar.infer_timeline(
        mission, classifier(talk), usar.load_belief_model(source, team), beliefs, progress
    )
    document = {"format_version": 1, "timeline": timeline.model_dump(mode="json")}
    Timeline.objects.filter(pk=timeline_id).update(document=document)


def read_timeline(row: Timeline) -> usar.Timeline | None:
    return usar.Timeline.read(row.document["timeline"]) if row.document else None
