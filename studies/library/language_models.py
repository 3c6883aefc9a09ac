"""Asking a language model in `bench`. Its replies are kept as files, so that nothing is paid for twice."""

import uuid
from collections.abc import Collection
from itertools import chain
from typing import Any

from models_engine.errors import InputError
from models_engine.llm.asking import ask
from models_engine.llm.budget import Ledger, Need, NotAcceptedError, Usage, need_of, wordings_of
from models_engine.llm.interview import Interview, Wording
from models_engine.llm.observer import Interviewer
from models_engine.llm.protocol import Reply
from models_engine.progress import Progress
from studies.library.experiment import Experiment, Predictions
from studies.library.sources import cache_folder
from studies.modelling.language_models import served_identity, site_server, with_history_settled


class FileLedger(Ledger):
    def __init__(self, source: str) -> None:
        self._folder = cache_folder() / "replies" / source[:16]
        self.accepted, self.used = 0, Usage()

    def left(self) -> int:
        return self.accepted - self.used.requests

    def add(self, usage: Usage) -> None:
        self.used = self.used.plus(usage)

    def stored(self, digests: Collection[str]) -> dict[str, dict[int, Reply]]:
        replies: dict[str, dict[int, Reply]] = {}
        for path in self._folder.glob("*.json"):
            digest, _, number = path.stem.partition("-")
            if digest in digests:
                replies.setdefault(digest, {})[int(number)] = Reply.model_validate_json(path.read_bytes())
        return replies

    def keep(self, wording: Wording, number: int, sent: dict[str, Any], reply: Reply) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        scratch = self._folder / f"{uuid.uuid4().hex}.part"
        scratch.write_text(reply.model_dump_json(), encoding="utf-8")
        scratch.replace(self._folder / f"{wording.digest}-{number}.json")


class BenchInterviews:
    """All that one language model is asked in `bench`."""

    def __init__(self, experiments: list[Experiment], parameters: dict[str, Any], seed: int) -> None:
        self.ledger = FileLedger(served_identity(parameters["model"]))
        self._interviews = {each.name: _interviews_of(each, parameters, seed) for each in experiments}
        self._failure: InputError | None = None

    def need(self) -> Need:
        wordings = wordings_of(chain(*(own.values() for own in self._interviews.values())))
        return need_of(wordings.values(), self.ledger.stored(wordings), self.ledger.dialect)

    def predictions(self, experiment: Experiment, progress: Progress) -> Predictions:
        interviews = self._interviews[experiment.name]
        wordings = wordings_of(interviews.values())
        # A server that has failed on one experiment is not paid to fail on the next.
        if (
            self._failure
            and need_of(wordings.values(), self.ledger.stored(wordings), self.ledger.dialect).least
        ):
            raise self._failure
        try:
            replies = ask(wordings, site_server(), self.ledger, progress)
        except NotAcceptedError as error:
            advice = f"Its replies so far are kept. To go on, give --requests {self.need().with_spare}."
            raise InputError(f"{error} {advice}") from error
        except InputError as error:
            self._failure = error
            raise
        asked = {item: each for item, each in interviews.items() if isinstance(each, Interview)}
        answers = {item: each.answer(replies).prediction for item, each in asked.items()}
        return {item: answer for item, answer in answers.items() if answer is not None}

    def why_not_shown(self, experiment: Experiment) -> str:
        """Return the first reason why the model could not be shown an item, if there is one."""
        reasons = (each for each in self._interviews[experiment.name].values() if isinstance(each, str))
        return next(filter(None, reasons), "")


def _interviews_of(
    experiment: Experiment, parameters: dict[str, Any], seed: int
) -> dict[str, Interview | str]:
    """Return each item's interview, or else the reason why the model abstains."""
    parameters = with_history_settled(parameters, experiment.design)
    interviewer = Interviewer(
        experiment.find, experiment.contents.materials.pictures.__getitem__, seed=seed, **parameters
    )
    interviews: dict[str, Interview | str] = {}
    for items, showings in experiment.scripts(Interviewer, sees=interviewer.parameters.sees):
        interviews |= zip(items, interviewer.interviews(showings), strict=True)
    return interviews
