from celery import shared_task

from studies import jobs


@shared_task
def run_job(job_id: int) -> None:
    jobs.run(job_id)
