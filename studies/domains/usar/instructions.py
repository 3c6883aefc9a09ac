"""What observers of a search-and-rescue mission are told, and the quiz on it."""

from models_engine.usar.video_study.questions import choice
from models_engine.usar.video_study.stimuli import Guide
from studies.design.presets.frame import pages, quiz_block
from studies.document import Block, Step

TEAM = """\
You will watch a team of three search a damaged building in a computer game. They have **{length}** to rescue \
as many victims as they can, and they talk on one radio.

- The **medic** rescues victims.
- The **searcher** is the fastest, and can carry victims.
- The **engineer** clears the rubble that blocks the way.

A regular victim is worth **10 points**. A critical victim is worth **50**, and can be rescued only when all three \
are there."""

LEGENDS = """\
Rescuers leave **markers** on the floor, numbered 1, 2 or 3, to tell the others what is in a room. The letter \
shows who placed it.

Each rescuer was given a **legend**, which says what the numbers mean. Two of them got one legend and the third \
got the other, and **they were not told** that their legends differ.

A team may notice. It may then agree on legend A, on legend B, or on a legend of its own."""

MAPS = """\
Each rescuer was also given a **map** that shows where the victims are, but only in two of the building’s six \
regions.

The three rescuers have **three different maps**. Where someone heads, and what they say, may tell you which."""

TEAM_TASK = """\
You will watch **one team**, in clips. Each clip stops at a point where you are asked one of these:

- What will the team’s **final score** be?
- Which **map** was each rescuer given?
- Which **legend** was each rescuer given, and which are they using now?"""

RESCUER_TASK = """\
You will follow **one rescuer**, in clips, and see only what they have seen. Teammates appear only while they are \
in sight. Each clip stops when the rescuer has just placed or seen a marker, and you are asked:

- What does that marker **mean to them**?
- If they have just seen it, what will they **do next**?"""

EITHER_TASK = """

The clips come in order, and each opens with **what happened next**. Radio talk is written below the picture. \
You can answer once a clip has ended, and replay it first if you like.

If you are not sure, give your best guess. An answer cannot be changed once you have confirmed it."""

MEANINGS = {
    "no_victim": "No victim",
    "regular_victim": "A regular victim",
    "critical_victim": "A critical victim",
}
QUIZ = (
    (choice("quiz_legend_a", "In legend A, what does marker 2 mean?", MEANINGS), "regular_victim"),
    (choice("quiz_legend_b", "In legend B, what does marker 2 mean?", MEANINGS), "no_victim"),
    (
        choice(
            "quiz_rubble",
            "Who clears rubble?",
            {role: f"The {role}" for role in ("medic", "searcher", "engineer")},
        ),
        "engineer",
    ),
    (
        choice(
            "quiz_told",
            "Which is true at the start of the mission?",
            {
                "same": "All three have the same legend",
                "untold": "One has a different legend, and nobody has been told",
                "told": "One has a different legend, and all three know it",
            },
        ),
        "untold",
    ),
)


def legends_page() -> Step:
    return Step(key="legends", title="Markers and legends", stimulus=Guide(topic="legends"), text=LEGENDS)


def briefing(length_s: float, *, of_team: bool) -> list[Block]:
    length = f"{length_s / 60:g} minutes" if length_s > 60 and length_s % 60 == 0 else f"{length_s:g} seconds"
    steps = [
        Step(
            key="mission", title="The mission", stimulus=Guide(topic="team"), text=TEAM.format(length=length)
        ),
        legends_page(),
        *([Step(key="maps", title="Maps", stimulus=Guide(topic="maps"), text=MAPS)] if of_team else []),
        Step(key="the-task", title="Your task", text=(TEAM_TASK if of_team else RESCUER_TASK) + EITHER_TASK),
    ]
    return [pages("instructions", "Instructions", *steps), quiz_block(*QUIZ)]
