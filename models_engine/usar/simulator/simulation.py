"""One simulated mission, frame by frame."""

from dataclasses import dataclass
from itertools import pairwise
from random import Random
from typing import NamedTuple

from models_engine.progress import Progress, unwatched
from models_engine.usar.building import Building, Cell
from models_engine.usar.intervals import boundaries
from models_engine.usar.mission import Belief, Victim
from models_engine.usar.simulator.office import office, scatter_rubble, scatter_victims
from models_engine.usar.simulator.options import SimulationOptions
from models_engine.usar.simulator.search_policy import Search
from models_engine.usar.simulator.team import Team
from models_engine.usar.simulator.world import Block, Site, World


@dataclass(frozen=True)
class Setting:
    """Where a mission takes place. Any part that is left out is generated."""

    name: str = "Office"
    building: Building | None = None
    victims: tuple[Victim, ...] = ()
    rubble: tuple[Cell, ...] = ()


class Frame(NamedTuple):
    time_s: float
    callsign: str
    x: float
    z: float
    yaw: float
    in_view: list[Block]


@dataclass(frozen=True)
class Simulation:
    options: SimulationOptions
    map_name: str
    world: World
    team: Team
    frames: list[Frame]

    def beliefs(self) -> list[Belief]:
        """Return each rescuer's true legend between one marker talk and the next, as a person would code it."""
        changes = self.team.changes
        talk = boundaries(said.utterance.end_s for said in self.team.radio.heard if said.marker_related)
        edges = sorted({*talk, *(time_s for time_s, _, _ in changes), float(self.options.duration_s)})
        beliefs = []
        for rescuer in self.team.rescuers:
            own = [(at_s, legend) for at_s, callsign, legend in changes if callsign == rescuer.callsign]
            for start_s, end_s in pairwise(edges):
                so_far = [legend for at_s, legend in own if at_s <= start_s]
                beliefs.append(Belief(rescuer.callsign, start_s, end_s, so_far[-1]))
        return beliefs


def simulate(
    options: SimulationOptions, setting: Setting | None = None, progress: Progress = unwatched
) -> Simulation:
    setting, rng = setting or Setting(), Random(options.seed)
    site = Site(setting.building or office(rng))
    victims = list(setting.victims) or scatter_victims(site, rng)
    world = World(
        site, victims, list(setting.rubble) or scatter_rubble(site, victims, rng), 1 / options.rate_hz
    )
    team = Team(world, options, rng)
    acts = [Search(rescuer, team, options.forgetting).run() for rescuer in team.rescuers]
    frames, ticks, known_events = [], options.duration_s * options.rate_hz, 0
    for tick in range(ticks + 1):
        world.now_s = round(tick / options.rate_hz, 3)
        team.radio.deliver()
        team.talk()
        for act in acts:
            next(act)
        # Clearing is loud, so nobody goes on avoiding rubble that has gone.
        cleared = [
            event.cell for event in world.events[known_events:] if event.kind == "clear_rubble" and event.cell
        ]
        known_events = len(world.events)
        for rescuer in team.rescuers:
            for cell in cleared:
                rescuer.rubble_gone(cell)
            rescuer.look()
            frames.append(
                Frame(world.now_s, rescuer.callsign, rescuer.x, rescuer.z, rescuer.yaw, rescuer.in_view)
            )
        if tick % 100 == 0 or tick == ticks:
            progress(tick, ticks)
    return Simulation(options, setting.name, world, team, frames)
