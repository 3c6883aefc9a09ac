"""The only ways from a pseudonym to a platform's id, or back. Each use is logged."""

from studies.models import Pool, Study, User, Visit
from studies.participation.enrolment import keyed_hash
from studies.results.table import Table, cell

LINK_COLUMNS = ("STUDY_ID", "SESSION_ID", "assignmentId", "hitId", "projectId")


def ids_table(study: Study, *, by: User | None) -> Table:
    study.audit.create(actor=by, action="Exported the platform ids")
    known = study.identities.filter(visit__pool=Pool.REAL).exclude(platform_id="").order_by("visit")
    stored = known.values_list(
        "visit__pseudonym", "platform_id", "visit__outcome", "visit__withdrawn_at", "platform_fields"
    )
    rows = [
        (*map(cell, (*plain, withdrawn_at is not None)), *(fields.get(name, "") for name in LINK_COLUMNS))
        for *plain, withdrawn_at, fields in stored
    ]
    return Table(("participant", "platform_id", "outcome", "withdrawn", *LINK_COLUMNS), rows)


def visit_with_id(study: Study, platform_id: str, *, by: User) -> Visit | None:
    study.audit.create(actor=by, action="Looked up a platform id")
    return study.visits.filter(identity__keyed_hash=keyed_hash(Pool.REAL, platform_id=platform_id)).first()
