"""What every kind of power analysis shares: simulating studies of each size, and counting their verdicts."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from models_engine.planning.result import Curve, Point, PowerOptions
from models_engine.progress import Progress
from models_engine.scoring.measures.bootstrap import MIN_ITEMS_TO_RESAMPLE
from models_engine.seeds import stream

SIDES = ("first", "second")
MAX_TRIALS = 200
# Once the power has been this high at two sizes in a row, larger ones get only a few studies.
SURE, STUDIES_WHEN_SURE = 0.99, 40

Verdicts = list[list[str]]
"""For each study and each scope, the side that the report names, or ""."""


class Simulation:
    """Simulates studies of one design, and judges them with the report's code."""

    trials: int
    """The number of trials that a participant has."""
    trials_fixed: bool
    """Whether the trials are too few for the report to speak of new ones."""
    rightly_named: Sequence[str] = SIDES
    """For each truth that is simulated, the right verdict."""
    is_null = False
    has_both_scopes = True

    def verdicts(
        self, participants: int, trials: int, studies: int, scopes: Sequence[bool], rng: np.random.Generator
    ) -> list[Verdicts]:
        """Return the verdicts under each truth. A scope is these trials (True), or new ones (False)."""
        raise NotImplementedError

    def described(self) -> dict[str, Any]:
        """Return the fields of Power that say what was simulated."""
        raise NotImplementedError


def power_curves(
    simulation: Simulation, options: PowerOptions, progress: Progress, *, other_lengths: bool
) -> tuple[list[Curve], Curve | None]:
    """Return a curve for each number of trials, and one for a verdict on the design's own trials, if it has one."""
    designed = simulation.trials
    others = [designed // 2, designed * 2, designed * 4] if other_lengths else []
    # With very few trials the report speaks of those alone. That is easier, and no reason to drop trials.
    lengths = sorted(
        {designed, *(length for length in others if MIN_ITEMS_TO_RESAMPLE <= length <= MAX_TRIALS)}
    )
    sizes, curves, on_these_trials = options.participants, [], None
    for done, trials in enumerate(lengths):
        is_designed = trials == designed
        studies = options.studies if is_designed else max(options.studies // 4, min(options.studies, 100))
        # The first scope is the widest that the report can speak of. One model on two seeds gets no second
        # scope, since two seeds really do differ on given trials.
        scopes = [simulation.trials_fixed] if is_designed else [False]
        if is_designed and simulation.has_both_scopes and not (simulation.trials_fixed or simulation.is_null):
            scopes.append(True)
        points: list[list[Point]] = [[] for _ in scopes]
        for number, participants in enumerate(sizes):
            progress(done * len(sizes) + number, len(lengths) * len(sizes))
            if number > 1 and all(point.power >= SURE for own in points for point in own[-2:]):
                studies = min(studies, STUDIES_WHEN_SURE)
            rng = stream(options.seed, "studies", trials, participants)
            verdicts = simulation.verdicts(participants, trials, studies, scopes, rng)
            for scope, of_scope in enumerate(points):
                named = [Counter(study[scope] for study in of_truth) for of_truth in verdicts]
                right = [own[side] for own, side in zip(named, simulation.rightly_named, strict=True)]
                wrong = [own[side] for own, side in zip(named, SIDES[::-1], strict=False)]
                of_scope.append(Point.of(participants, right, wrong, studies, is_null=simulation.is_null))
        curves.append(Curve(trials=trials, power=points[0]))
        if len(scopes) > 1:
            on_these_trials = Curve(trials=trials, power=points[1])
    return curves, on_these_trials
