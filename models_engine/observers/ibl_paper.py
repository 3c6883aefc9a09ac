"""The IBL observer with the paper's own rule: it plays 500 episodes for the goal that was reached most often."""

from pydantic import Field

from models_engine.gridworld.episode import GridWalk
from models_engine.ibl.settings import Decay, DefaultUtility, Noise
from models_engine.mazes.maze import Maze
from models_engine.observers.ibl import UNDECIDED, IBLObserver, Moves, ReturnThreshold
from models_engine.questions import Value

PAPER_EPISODES = 500


class PaperIBLObserver(IBLObserver):
    """The IBL observer as the paper has it, and as `replicate` runs it, averaged over many plays."""

    version = "1"
    runs_by_default = False
    caveat = "the paper's rule, averaged over plays; ibl is our variant"
    fitted_parameters = {}
    rough_parameters = {"draws": 5}

    class Parameters(Value):
        decay: Decay = 0.5
        noise: Noise = 0.25
        default_utility: DefaultUtility = 1.0
        draws: int = Field(
            20,
            ge=1,
            le=1000,
            title="Plays",
            description="The plays whose shares are averaged. The paper's 1 is too noisy to rank.",
        )
        return_threshold: ReturnThreshold = UNDECIDED

    @property
    def episodes(self) -> int:
        return PAPER_EPISODES

    def plays(self, in_maze: bool) -> bool:
        return True

    def draws_by_goal(self, evidence: GridWalk | Maze) -> tuple[int, ...]:
        goals, endings, _ = self._seen(evidence)
        most = max(endings.count(goal) for goal in goals)
        return tuple(self.parameters.draws if endings.count(goal) == most else 0 for goal in goals)

    def _moves(self, evidence: GridWalk | Maze) -> Moves:
        return ()
