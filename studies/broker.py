"""The broker, which only wakes a worker for a job. Whatever it loses, the sweeper sends again."""

import logging
import sqlite3
from contextlib import closing

from celery import current_app
from django.conf import settings

logger = logging.getLogger(__name__)


def declare_queues(queues: tuple[str, ...]) -> None:
    """Create the broker's queues before the workers start, or they would race to create SQLite's tables."""
    try:
        with current_app.connection_for_write() as broker:
            for queue in queues:
                broker.default_channel.queue_declare(queue)
    except Exception as error:  # As in `send`.
        logger.warning("The broker cannot be reached, so jobs will wait until it can: %s", error)


def send(job_id: int, queue: str) -> None:
    try:
        current_app.send_task("studies.tasks.run_job", args=[job_id], queue=queue, retry=False)
    except Exception as error:  # Each transport has its own errors, and the sweeper makes up for all of them.
        logger.warning("The broker did not take job %s, which will be sent again: %s", job_id, error)


def has_messages(queue: str) -> bool:
    """Return whether the queue holds messages that no worker has taken yet."""
    try:
        # A pooled channel, since the SQLite transport never gives a closed one's connection back.
        with current_app.producer_or_acquire() as producer:
            return producer.channel.queue_declare(queue).message_count > 0
    except Exception:  # `send` will say what is wrong.
        return False


def delete_taken_messages() -> None:
    """Delete what the workers have taken from the SQLite broker, which only marks it, and looks through it all."""
    if settings.BROKER_FILE and settings.BROKER_FILE.exists():
        try:
            with closing(sqlite3.connect(settings.BROKER_FILE, isolation_level=None)) as broker:
                if broker.execute("DELETE FROM kombu_message WHERE NOT visible").rowcount > 1000:
                    broker.execute("VACUUM")
        except sqlite3.Error as error:
            logger.warning("The broker could not be tidied: %s", error)
