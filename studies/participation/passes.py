"""Signed passes, the only way into the preview and simulated pools."""

from datetime import timedelta

from django.core import signing

from studies.models import Pool, Study
from studies.participation.refusals import RefusalError

VALID_FOR = timedelta(days=7)


def issue_pass(study: Study, pool: Pool) -> str:
    return _signer(study).sign(pool.value)


def pool_for(study: Study, entry_pass: str) -> Pool:
    if not entry_pass:
        return Pool.REAL
    try:
        return Pool(_signer(study).unsign(entry_pass, max_age=VALID_FOR))
    except signing.BadSignature as error:
        raise RefusalError("bad_pass", "This preview link has expired or is incomplete.") from error


def _signer(study: Study) -> signing.TimestampSigner:
    return signing.TimestampSigner(salt=f"onlooker.pass.{study.pk}")
