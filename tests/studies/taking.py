"""Taking a study through the participant API."""

import random
import secrets

from django.test import Client

from studies.models import Pool, Visit
from studies.participation.enrolment import issue_pass


def enter(study, pool=Pool.REAL, key=None, **more):
    body = {"entry_key": key or secrets.token_hex(8), **more}
    if pool != Pool.REAL:
        body["entry_pass"] = issue_pass(study, pool)
    return Client().post(f"/api/v1/studies/{study.slug}/visits/", body, "application/json")


class Taker:
    def __init__(self, study, pool=Pool.REAL, seed=0, **entry):
        self.token = enter(study, pool, **entry).json()["token"]
        self.client = Client(headers={"Authorization": f"Visit {self.token}"})
        self.rng = random.Random(seed)
        self.given = {}

    @property
    def visit(self):
        return Visit.objects.get(token=self.token)

    def look(self):
        return self.client.get("/api/v1/visit/")

    def send(self, position, *values, **timing):
        body = {"answers": [{"value": value, "rt_ms": 900} for value in values], **timing}
        return self.client.post(f"/api/v1/visit/steps/{position}/", body, "application/json")

    def _choose(self, question):
        if question["format"]["kind"] not in ("choice", "multiple", "weights"):
            return "34"
        values = [option["value"] for option in question["format"]["options"]]
        return {"consent": "yes", "attention": "sometimes"}.get(question["key"]) or self.rng.choice(values)

    def go_until(self, stop):
        """Answers each step until `stop` holds of one. Returns the screen that it stopped at."""
        screen = self.look().json()
        while (step := screen["step"]) and not stop(step):
            values = self.given[step["position"]] = [self._choose(asked) for asked in step["questions"]]
            reply = self.send(step["position"], *values)
            assert reply.status_code == 200, reply.json()
            screen = reply.json()
        return screen

    def go_to_trial(self):
        return self.go_until(lambda step: step["round"])["step"]["position"]

    def finish(self):
        return self.go_until(lambda step: False)["end"]


def finishers(study, count, pool=Pool.REAL):
    takers = [Taker(study, pool, seed) for seed in range(count)]
    for taker in takers:
        taker.finish()
    return takers
