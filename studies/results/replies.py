"""The record of a study's language models: each request, and its reply."""

import json

from studies.models import ModelReply, Study
from studies.results.cohort import in_batches
from studies.results.table import Table, cell

COLUMNS = (
    "label",
    "item",
    "model",
    "served_as",
    "answered_at",
    "prompt",
    "reply",
    "first_token",
    "settings",
    "request",
)


def replies_table(study: Study) -> Table:
    return Table(COLUMNS, (_reply_row(row) for batch in in_batches(study.replies.all()) for row in batch))


def _reply_row(row: ModelReply) -> tuple[str, ...]:
    asked, reply = json.loads(row.question), json.loads(row.document)
    about = (row.label, row.item, asked["settings"]["model"], reply["served_as"], cell(row.answered_at))
    as_json = map(json.dumps, (reply["first_token"], asked["settings"]))
    return (*about, asked["prompt"], reply["text"], *as_json, row.request)
