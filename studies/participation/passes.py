"""Signed passes: the only way into the preview and simulated pools, and to a step's pictures and video."""

from datetime import timedelta
from typing import NamedTuple

from django.core import signing

from studies.access import right_to
from studies.models import Pool, Study, User, Visit
from studies.participation.requests import RefusalError
from studies.participation.scenarios import may_load_ahead

VALID_FOR = timedelta(days=7)
_MEDIA_SALT = "onlooker.media"


class EntryPass(NamedTuple):
    pool: Pool
    condition: str = ""
    first_block: int = 0


def issue_pass(
    study: Study, pool: Pool, condition: str = "", first_block: int = 0, by: User | None = None
) -> str:
    """Return a signed pass into a pool. It is good only while the researcher `by` may see the study."""
    return _signer(study).sign(f"{pool.value}.{condition}.{first_block}" + (f".{by.pk}" if by else ""))


def read_pass(study: Study, entry_pass: str) -> EntryPass:
    if not entry_pass:
        return EntryPass(Pool.REAL)
    try:
        pool, condition, first_block, *by = _signer(study).unsign(entry_pass, max_age=VALID_FOR).split(".")
    except signing.BadSignature as error:
        raise RefusalError("bad_pass", "This preview link has expired or is incomplete.") from error
    if by and not any(right_to(study, user) for user in User.objects.filter(pk=int(by[0]), is_active=True)):
        raise RefusalError(
            "bad_pass", "Whoever made this preview link can no longer see the study. Ask for a new one."
        )
    return EntryPass(Pool(pool), condition, int(first_block))


def media_key(visit: Visit, position: int) -> str:
    """Return a key to a step's files, for URLs, since an image cannot send the token. The key cannot submit answers."""
    return signing.Signer(salt=_MEDIA_SALT, sep=".").sign(f"{visit.pseudonym}-{position}")


def visit_for_media_key(key: str) -> tuple[Visit, int]:
    """Return the key's visit and position. A step that the visit may not load yet is refused."""
    try:
        pseudonym, position = signing.Signer(salt=_MEDIA_SALT, sep=".").unsign(key).split("-")
        visit = Visit.objects.select_related("version").get(pseudonym=pseudonym, withdrawn_at=None)
    except (signing.BadSignature, Visit.DoesNotExist) as error:
        raise RefusalError("no_such_media", "There is nothing at this address.") from error
    reached = min(visit.steps_done + 1, len(visit.plan))
    last_allowed = reached + 1 if may_load_ahead(visit, reached) else reached
    if not 1 <= int(position) <= last_allowed:
        raise RefusalError("no_such_media", "There is nothing at this address.")
    return visit, int(position)


def _signer(study: Study) -> signing.TimestampSigner:
    return signing.TimestampSigner(salt=f"onlooker.pass.{study.pk}")
