"""Participants over real HTTP, light enough to leave the machine to the server. They retry as the player does."""

import http.client
import json
import random
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle


class Person:
    give_up_after_s = 120
    was_told_to_wait = False

    def __init__(self, ports, slug):
        self.ports, self.slug = cycle(ports), slug
        self.connection = self.token = self.screen = None
        self.acknowledged = {}
        """Answers by position."""
        self.waits_s, self.failures = [], []
        self.rng = random.Random()

    def enter(self, **arrival):
        body = {"entry_key": secrets.token_hex(12), **arrival}
        self.request(f"studies/{self.slug}/visits/", body | {"begin": False})
        self.token = self.request(f"studies/{self.slug}/visits/", body)["token"]
        self.screen = self.request("visit/")

    def step(self):
        step = self.screen["step"]
        values = [self._choose(question) for question in step["questions"]]
        body = {"answers": [{"value": value, "rt_ms": 1200} for value in values], "submit_ms": 2000}
        started = time.perf_counter()
        self.screen = self.request(f"visit/steps/{step['position']}/", body)
        self.waits_s.append(time.perf_counter() - started)
        self.acknowledged[step["position"]] = values

    def finish(self, think_s=0):
        while self.screen["step"]:
            time.sleep(think_s * self.rng.uniform(0.5, 1.5))
            self.step()
        self.connection.close()

    def request(self, path, body=None):
        headers = {"Content-Type": "application/json", "Authorization": f"Visit {self.token}"}
        deadline = time.monotonic() + self.give_up_after_s
        while True:
            self.connection = self.connection or http.client.HTTPConnection(
                "127.0.0.1", next(self.ports), timeout=30
            )
            try:
                self.connection.request(
                    "POST" if body else "GET", f"/api/v1/{path}", body and json.dumps(body).encode(), headers
                )
                reply = self.connection.getresponse()
                content = reply.read()
            except (OSError, http.client.HTTPException) as error:
                self.failures.append(type(error).__name__)
            else:
                if reply.status < 300:
                    return json.loads(content)
                if reply.status == 429 and json.loads(content)["code"] == "waiting":
                    self.was_told_to_wait, deadline = True, time.monotonic() + self.give_up_after_s
                    continue
                assert reply.status >= 500, content
                self.failures.append(reply.status)
            assert time.monotonic() < deadline, self.failures[-5:]
            self.connection.close()
            self.connection = None
            time.sleep(0.2)

    def _choose(self, question):
        if question["format"]["kind"] != "choice":
            return "34"
        values = [option["value"] for option in question["format"]["options"]]
        return "yes" if question["key"] == "consent" else self.rng.choice(values)


class Crowd(list):
    """People who take a study while a test does its worst."""

    def steps(self):
        return sum(len(person.acknowledged) for person in self)

    def failures(self):
        return [failure for person in self for failure in person.failures]

    def answers(self):
        return sorted(
            (person.token, position, slot, value)
            for person in self
            for position, values in person.acknowledged.items()
            for slot, value in enumerate(values)
        )


@contextmanager
def crowd(ports, slug, size=6, think_s=0.04):
    """They have all begun on entry, and have all finished on exit."""
    people = Crowd(
        Person(ports[number % len(ports) :] + ports[: number % len(ports)], slug) for number in range(size)
    )
    for person in people:
        person.enter()
    with ThreadPoolExecutor(size) as threads:
        taking = [threads.submit(person.finish, think_s) for person in people]
        yield people
        for one in taking:
            one.result()
