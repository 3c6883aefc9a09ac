"""Three rescuers, what they share, and how they come to agree on a legend."""

from functools import partial
from random import Random

from models_engine.usar.building import MAP_REGIONS, Cell
from models_engine.usar.mission import MARKERS, Legend
from models_engine.usar.simulator.options import INVENTED, A, B, Code, SimulationOptions
from models_engine.usar.simulator.radio import AREAS, Radio
from models_engine.usar.simulator.rescuer import BLOCKS_A_SECOND, Rescuer
from models_engine.usar.simulator.world import Block, Place, World

CALLSIGNS = ("Red", "Green", "Blue")
SETTLE_ON = {"the majority's": 0.45, "the odd one's": 0.25, "their own": 0.3}
ADOPTION = 0.9
# Mean seconds between remarks that nothing in the building prompts.
CHATTER_S, MAP_TALK_S, REMINDER_S, CURIOSITY_S, RETHINK_S = 14, 150, 200, 900, 2500


class Team:
    def __init__(self, world: World, options: SimulationOptions, rng: Random) -> None:
        self.world, self.rng, self.radio = world, rng, Radio(world, options.phrasings, rng)
        self._common, self._odd = rng.sample((A, B), 2)
        codes = rng.sample((self._common, self._common, self._odd), 3)
        roles, regions = rng.sample(list(BLOCKS_A_SECOND), 3), rng.sample(MAP_REGIONS, 3)
        self.rescuers = [
            Rescuer(*details, options.slips, world, rng)
            for details in zip(CALLSIGNS, roles, codes, regions, strict=True)
        ]
        self.by_role = {rescuer.role: rescuer for rescuer in self.rescuers}
        self.attention = 0.0 if rng.random() < options.never_notice else rng.uniform(0.3, 0.9)
        """The chance that a misleading marker starts the talk about legends."""
        self.changes: list[tuple[float, str, Legend]] = [
            (0.0, r.callsign, r.code.legend) for r in self.rescuers
        ]
        self.critical: list[Cell] = []
        """Critical victims that all have heard of."""
        self.trapped: list[Cell] = []
        """Victims that the engineer was asked to dig out."""
        self.meeting: Cell | None = None
        self._agreed: Code | None = None

    def others(self, rescuer: Rescuer) -> list[Rescuer]:
        return [other for other in self.rescuers if other is not rescuer]

    def answer(self, speaker: Rescuer) -> None:
        self.radio.remark(0.5, self.rng.choice(self.others(speaker)).callsign, "reply")

    def area(self, cell: Cell) -> str:
        return AREAS[self.world.site.region(cell) - 1]

    def misled(self, reader: Rescuer, marker: Block, place: Place) -> None:
        author = next(rescuer for rescuer in self.rescuers if rescuer.callsign == marker.owner)
        if self._agreed is None and author.code != reader.code and self.rng.random() < self.attention:
            self.radio.say(reader.callsign, "surprise", n=marker.marker, room=place.name)
            self._compare_legends(reader, marker.marker)
        else:
            self.radio.remark(0.25, reader.callsign, "surprise", n=marker.marker, room=place.name)

    def talk(self) -> None:
        """Give the team one frame's chance of talk that nothing in the building prompts."""
        speaker, tick_s = self.rng.choice(self.rescuers), self.world.tick_s
        if self.radio.remark(tick_s / CHATTER_S, speaker.callsign, "chatter"):
            self.answer(speaker)
        if self.rng.random() < tick_s / MAP_TALK_S:
            unknown = [
                area for region, area in enumerate(AREAS, start=1) if str(region) not in speaker.regions
            ]
            self.radio.remark(1, speaker.callsign, "map_blank", area=self.rng.choice(unknown))
        if self._agreed is None:
            if self.rng.random() < self.attention * tick_s / CURIOSITY_S:
                self._compare_legends(speaker, self.rng.choice("12"))
        elif self.rng.random() < tick_s / RETHINK_S:
            self._settle(speaker, self.rng.choice(INVENTED))
        elif self.rng.random() < tick_s / REMINDER_S and speaker.code == self._agreed:
            self._tell(speaker, "confirm", speaker.code, self.rng.choice(MARKERS))

    def _compare_legends(self, asker: Rescuer, marker: str) -> None:
        self._tell(asker, "doubt", asker.code, marker)
        for rescuer in (*self.others(asker), asker):
            self._tell(rescuer, "state", rescuer.code, self.rng.choice("12"))
        self._tell(self.rng.choice(self.rescuers), "conflict", asker.code, self.rng.choice("12"))
        choices = self._common, self._odd, self.rng.choice(INVENTED)
        self._settle(self.rng.choice(self.rescuers), self.rng.choices(choices, list(SETTLE_ON.values()))[0])

    def _settle(self, proposer: Rescuer, code: Code) -> None:
        self._agreed = code
        adopters = [proposer, *(other for other in self.others(proposer) if self.rng.random() < ADOPTION)]
        self._tell(proposer, "propose", code, self.rng.choice("12"))
        self._tell(
            adopters[-1], "confirm", code, self.rng.choice(MARKERS), partial(self._adopt, adopters, code)
        )

    def _adopt(self, adopters: list[Rescuer], code: Code) -> None:
        for rescuer in adopters:
            rescuer.code = code
            self.changes.append((self.radio.heard[-1].utterance.end_s, rescuer.callsign, code.legend))

    def _tell(
        self, speaker: Rescuer, intent: str, code: Code, marker: str, then: partial | None = None
    ) -> None:
        other = "2" if marker == "1" else "1"
        self.radio.say(
            speaker.callsign, intent, then, n=marker, m=other, a=code.meaning(marker), b=code.meaning(other)
        )
