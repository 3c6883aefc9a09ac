from studies.catalog import Demo, Domain
from studies.document import Design
from studies.models import Study


class Walks(Domain):
    name = "walks"
    presets = {
        "gridworld": "studies.domains.walks.presets:GRIDWORLD",
        "false-belief": "studies.domains.walks.presets:FALSE_BELIEF",
        "food-trucks": "studies.domains.walks.presets:FOOD_TRUCKS",
    }
    jobs = {
        "add_gridworlds": "studies.domains.walks.gridworld_steps:add_generated",
        "replicate": "studies.domains.walks.replications:run_replication",
    }
    model_kinds = {"tomnet": "studies.domains.walks.training:Tomnets"}
    demos = {"gridworld-demo": Demo("gridworld", {}, 24), "false-belief-demo": Demo("false-belief", {}, 24)}
    pages = "studies.domains.walks.study_pages:WalksPages"

    def advice(self, study: Study, design: Design) -> list[str]:
        from studies.domains.walks.advice import gridworld_advice, maze_advice

        return [*gridworld_advice(design, study.recipe), *maze_advice(design)]


DOMAIN = Walks()
