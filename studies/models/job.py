from django.conf import settings
from django.db import models

from studies.disk import has_no_room
from studies.load import is_crowded


class Job(models.Model):
    """A piece of queued work. This row is the truth about it; the broker only wakes a worker."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    ACTIVE = (Status.QUEUED, Status.RUNNING)
    ATTEMPTS_ALLOWED = 3

    name = models.SlugField()
    queue = models.CharField(max_length=20, help_text="Each queue has its own worker.")
    title = models.CharField(max_length=200)
    document = models.JSONField(help_text="`format_version`, and the handler's `arguments`.")
    key = models.CharField(max_length=64, db_index=True, help_text="The same for jobs that do the same work.")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    study = models.ForeignKey("Study", models.CASCADE, null=True, related_name="jobs")
    status = models.CharField(max_length=20, choices=Status, default=Status.QUEUED, db_index=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    max_attempts = models.PositiveSmallIntegerField(default=ATTEMPTS_ALLOWED)
    worker = models.CharField(
        max_length=100, blank=True, help_text="The process and host of its last attempt."
    )
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    signalled_at = models.DateTimeField(
        help_text="The last doorbell while queued, or heartbeat while running."
    )
    ended_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.title

    @property
    def is_active(self) -> bool:
        return self.status in self.ACTIVE

    @property
    def status_in_words(self) -> str:
        """The status, with what the job waits for. Another job is not named, since it may be of another's study."""
        if self.is_active and has_no_room():
            return "The server’s disk is full. Free some space, and this goes on by itself"
        if self.status == self.Status.RUNNING and is_crowded():
            return "Paused while the site is busy with participants"
        running = Job.objects.filter(queue=self.queue, status=self.Status.RUNNING)
        if self.status == self.Status.QUEUED and (ahead := running.first()):
            return f"Queued behind another job, which is {ahead.percent}% done"
        return self.get_status_display()

    @property
    def page_url(self) -> str:
        """The address of the page that started it and shows what comes of it, or "" if there is none."""
        page = self.document["arguments"].get("page", "")
        return page and f"{page}{'' if page.endswith('?') else '&'}job={self.pk}"

    @property
    def can_be_retried(self) -> bool:
        return self.status in (self.Status.FAILED, self.Status.CANCELLED) and self.max_attempts > 0

    @property
    def percent(self) -> int:
        if self.status == self.Status.DONE:
            return 100
        return 100 * self.done // self.total if self.total else 0
