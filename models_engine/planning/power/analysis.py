"""Power by number of participants and of trials."""

from collections import Counter
from collections.abc import Sequence

from threadpoolctl import threadpool_limits

from models_engine.planning.contenders import Contender
from models_engine.planning.power.layout import Script, lay_out
from models_engine.planning.power.population import simulate_population
from models_engine.planning.power.result import Curve, Point, Power, PowerOptions
from models_engine.planning.power.simulated_study import SIDES, Judge, simulate_study
from models_engine.planning.power.trial_leads import trial_leads
from models_engine.progress import Progress, stages
from models_engine.scoring.measures.bootstrap import MIN_ITEMS_TO_RESAMPLE
from models_engine.scoring.scales.nominal.contest import BlockContest
from models_engine.seeds import stream

MAX_TRIALS = 200


# The matrices are small, and threads that wait for each other on a busy machine only slow them down.
@threadpool_limits.wrap(1)
def analyse_power(
    scripts: Sequence[Script],
    first: Contender,
    second: Contender,
    options: PowerOptions,
    progress: Progress | None = None,
    *,
    other_lengths: bool = True,
    threads: int = 0,
) -> Power:
    """`other_lengths` adds curves for half, twice and four times the block's trials, from a quarter as many studies."""
    steps = iter(stages(progress, 1, 1, 8))
    is_null = (first.model, first.settings) == (second.model, second.settings)
    if is_null and first.seed == second.seed:
        second = second.model_copy(update={"seed": second.seed + 1})
    if first.label == second.label:
        second = second.model_copy(update={"label": f"{second.label} (seed {second.seed})"})
    layout = lay_out(scripts, (first, second), options.block)
    populations = [
        simulate_population(
            truth,
            layout,
            lapse=options.lapse,
            spread=options.spread,
            rng=stream(options.seed, "population", side),
            progress=next(steps),
            threads=threads,
        )
        for side, truth in enumerate((first, second))
    ]
    others = [int(layout.trials * factor) for factor in (0.5, 2, 4) if other_lengths]
    # With very few trials the report speaks of those alone. That is easier, and no reason to drop trials.
    lengths = sorted(
        {layout.trials, *(length for length in others if MIN_ITEMS_TO_RESAMPLE <= length <= MAX_TRIALS)}
    )
    judge, report, curves = Judge(layout), next(steps), []
    # Guessing is never named. If people guess, the right verdict is that no model is sure.
    rightly_named = [
        "" if layout.is_guessing(index) and not is_null else side for index, side in enumerate(SIDES)
    ]
    trials_fixed = len({name for rows in layout.scripts for name in rows.clusters}) < MIN_ITEMS_TO_RESAMPLE
    on_these_trials = None
    for done, trials in enumerate(lengths):
        is_designed = trials == layout.trials
        studies = options.studies if is_designed else max(options.studies // 4, min(options.studies, 100))
        # The first scope is the widest that the report can speak of. Two seeds do differ on given trials.
        scopes = [trials_fixed] if is_designed else [False]
        if is_designed and not (trials_fixed or is_null):
            scopes.append(True)
        points: list[list[Point]] = [[] for _ in scopes]
        for number, participants in enumerate(options.participants):
            report(done * len(options.participants) + number, len(lengths) * len(options.participants))
            rng = stream(options.seed, "studies", trials, participants)
            verdicts = [
                [
                    judge.named(simulate_study(population, participants, trials, rng), scopes)
                    for _ in range(studies)
                ]
                for population in populations
            ]
            for scope, of_scope in enumerate(points):
                named = [Counter(study[scope] for study in of_truth) for of_truth in verdicts]
                right = named[0][rightly_named[0]], named[1][rightly_named[1]]
                wrong = named[0][SIDES[1]], named[1][SIDES[0]]
                of_scope.append(Point.of(participants, right, wrong, studies, is_null=is_null))
        curves.append(Curve(trials=trials, power=points[0]))
        if len(scopes) > 1:
            on_these_trials = Curve(trials=trials, power=points[1])
    return Power(
        compared_by=BlockContest.ranked_by,
        models=(first, second),
        is_null=is_null,
        block=layout.block,
        trials=layout.trials,
        trials_fixed=trials_fixed,
        options=options,
        curves=curves,
        on_these_trials=on_these_trials,
        by_trial=trial_leads(layout, options.lapse),
    )
