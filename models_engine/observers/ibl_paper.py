"""The IBL observer with the paper's own rule: it plays 500 episodes for the goal that was reached most often."""

from pydantic import Field

from models_engine.ibl.settings import Decay, DefaultUtility, Noise
from models_engine.observers.ibl import UNDECIDED, Endings, IBLObserver, ReturnThreshold
from models_engine.questions import Value

PAPER_EPISODES = 500


class PaperIBLObserver(IBLObserver):
    """The IBL observer as the paper has it, and as `replicate` runs it, averaged over many plays."""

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

    def plays_by_goal(self, endings: Endings, goals: tuple[str, ...]) -> dict[int, int]:
        most = max(endings.count(goal) for goal in goals)
        return {
            index: self.parameters.draws for index, goal in enumerate(goals) if endings.count(goal) == most
        }
