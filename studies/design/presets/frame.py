"""What surrounds a preset's task: consent, an attention check, questionnaires and a debrief."""

from collections.abc import Sequence
from copy import copy
from typing import Any

from pydantic import Field

from models_engine.questionnaires.beliefs import SCENES, STORIES
from models_engine.questionnaires.perspective import POINTINGS, RING, pointing_trial
from models_engine.questions import Choice, Number, Option, Question, Trial, Value
from studies.document import Block, Role, Step

CONSENT = """\
You are invited to take part in a research study on how people predict what others will do.

**What you will do.** You will watch short animations and answer questions about them and about yourself.

**What we record.** Your answers, how long they take, and whether you replay an animation or leave the page. \
We do not ask for your name, and your network address is not stored with your answers. The answers may be \
published in a form that does not identify you.

**Your choice.** Taking part is voluntary. You can stop at any time by closing this page."""

VIDEO_CONSENT = CONSENT.replace("an animation", "a video").replace("animations", "videos")
READING_CONSENT = (
    CONSENT.replace("predict what others will do", "understand what others say")
    .replace("watch short animations", "read short sentences")
    .replace("replay an animation or ", "")
)

DEBRIEF = """\
This study compares people with computer models. The models are shown the same animations as you, in the same \
order, and are asked the same questions. We measure which of them predicts most like people do.

The agent that you watched was a computer program that had learnt by trial and error.

Please do not describe the study to others who might take part."""

QUESTIONNAIRE_MINUTES = 9


class FrameParameters(Value):
    title: str = Field(
        "Where is it going?",
        min_length=1,
        max_length=100,
        title="Title",
        description="Shown to participants.",
    )
    contact: str = Field(
        "",
        max_length=200,
        title="Contact",
        description="Who runs the study and how to reach them. Shown with the consent text and the debrief.",
    )
    consent_text: str = Field(
        CONSENT,
        min_length=1,
        max_length=20_000,
        title="Consent text",
        description="Markdown. Replace it with the wording that your ethics board approved.",
    )
    debrief_text: str = Field(
        DEBRIEF, min_length=1, max_length=20_000, title="Debrief text", description="Markdown."
    )
    shuffle: bool = Field(
        False,
        title="Shuffle the trials",
        description="Each participant gets their own order within each block, and each model follows it.",
    )
    attention_checks: int = Field(
        1,
        ge=1,
        le=2,
        title="Attention checks",
        description="Prolific lets a study of over five minutes reject someone only for failing two.",
    )
    questionnaires: bool = Field(
        True,
        title="Theory-of-mind questionnaires",
        description="Recursive thinking, false belief and perspective taking. The items are our own and "
        "have not been validated.",
    )


def reworded(name: str, default: Any) -> Any:
    """Return one of the fields of `FrameParameters`, with a preset's own default."""
    field = FrameParameters.model_fields[name]
    renewed = Field(default, title=field.title, description=field.description)
    renewed.metadata = copy(field.metadata)
    return renewed


def questionnaire_minutes(parameters: FrameParameters) -> int:
    return QUESTIONNAIRE_MINUTES if parameters.questionnaires else 0


def framed(task: list[Block], parameters: FrameParameters) -> tuple[Block, ...]:
    """Return the task's blocks, with consent before them, and the checks, questionnaires and debrief after."""
    return (
        consent_block(parameters),
        *task,
        attention_block(parameters.attention_checks),
        *(questionnaire_blocks() if parameters.questionnaires else ()),
        demographics_block(),
        debrief_block(parameters),
    )


def contact_line(contact: str) -> str:
    """Return what follows the consent text and the debrief."""
    return f"\n\n**Questions?** {contact}" if contact else ""


def debrief_block(parameters: FrameParameters) -> Block:
    text = parameters.debrief_text + contact_line(parameters.contact)
    return pages("debrief", "Debrief", Step(key="debrief", title="About this study", text=text))


def pages(key: str, title: str, *steps: Step) -> Block:
    return Block(key=key, title=title, role=Role.PAGES, steps=steps)


def quiz_block(*asked: tuple[Question, str]) -> Block:
    """Return a quiz of one screen, from each question and its right answer."""
    step = Step(
        key="quiz",
        title="Check your understanding",
        questions=tuple(question for question, _ in asked),
        truths={question.name: truth for question, truth in asked},
    )
    return Block(key="quiz", title="Quiz", role=Role.QUIZ, steps=(step,))


def task_block(key: str, title: str, trials: Sequence[Trial], stem: str, **settings: Any) -> Block:
    """Return a task whose steps have the block's title, and the keys STEM-1, STEM-2 and so on."""
    steps = tuple(Step.of(trial, key=f"{stem}-{n}", title=title) for n, trial in enumerate(trials, 1))
    return Block(key=key, title=title, role=Role.TASK, steps=steps, **settings)


def choice(key: str, prompt: str, **labels: str) -> Question:
    options = tuple(Option(value=value, label=label) for value, label in labels.items())
    return Question(key=key, prompt=prompt, format=Choice(options=options))


def consent_block(parameters: FrameParameters) -> Block:
    question = choice(
        "consent",
        "Do you agree to take part?",
        yes="I am at least 18, and I agree to take part",
        no="I do not agree",
    )
    step = Step(
        key="consent",
        title="Before you begin",
        text=parameters.consent_text + contact_line(parameters.contact),
        questions=(question,),
        declines={"consent": "no"},
    )
    return Block(key="consent", title="Consent", role=Role.CONSENT, steps=(step,))


def attention_block(count: int) -> Block:
    question = choice(
        "attention",
        "To show that you are reading, please choose “Sometimes”, whatever your real answer is. "
        "How often do you play board games?",
        never="Never",
        rarely="Rarely",
        sometimes="Sometimes",
        often="Often",
        daily="Every day",
    )
    second = choice(
        "attention_2",
        "To show that you are reading, please choose “Tea”, whatever your real answer is. "
        "Which of these do you drink most?",
        water="Water",
        coffee="Coffee",
        juice="Juice",
        tea="Tea",
        milk="Milk",
    )
    steps = tuple(
        Step(key=asked.key, title="A quick question", questions=(asked,), truths={asked.key: right})
        for asked, right in ((question, "sometimes"), (second, "tea"))
    )
    return Block(key="attention", title="A quick question", role=Role.ATTENTION, steps=steps[:count])


def questionnaire_blocks() -> tuple[Block, ...]:
    stories = [
        Step(
            key="stories",
            title="Two short stories",
            text="That was the last round. Next come two short stories about who knows what.\n\n"
            "The people in them know only what the story says that they saw or heard. Each story stays "
            "on the screen while you answer.",
        ),
        *(Step.of(item.trial(), key=f"story-{n}", title=item.title) for n, item in enumerate(STORIES, 1)),
    ]
    scenes = [
        Step(
            key="scenes",
            title="Two short scenes",
            text="You will now step through two scenes in which something is moved from place to place.\n\n"
            "Nobody can see into the containers, or into the room once they have walked away. Take each "
            "scene at your own pace; you can go back and forth.",
        ),
        *(Step.of(item.trial(), key=f"scene-{n}", title=item.title) for n, item in enumerate(SCENES, 1)),
    ]
    pointings = [
        Step(
            key="pointings",
            title="Pointing the way",
            stimulus=RING,
            text="Imagine standing at one of these things, facing a second. You will point to a third on a "
            "dial, where you are at the centre and **straight ahead is always up**.\n\n"
            "For example, if you stand at the **bell** and face the **house**, the **boat** is ahead and to "
            "your right: 45° clockwise on the dial.\n\nPlease do not turn your screen or your head.",
        ),
        *(
            Step.of(pointing_trial(*icons), key=f"pointing-{n}", title="Which way is it?")
            for n, icons in enumerate(POINTINGS, 1)
        ),
    ]
    return (
        Block(key="recursive_thinking", title="Stories", role=Role.SCALE, steps=tuple(stories)),
        Block(key="false_belief", title="Scenes", role=Role.SCALE, steps=tuple(scenes)),
        Block(key="perspective_taking", title="Pointing", role=Role.SCALE, steps=tuple(pointings)),
    )


def demographics_block() -> Block:
    declined = "Prefer not to say"
    years = Number(minimum=18, maximum=120, whole=True, decline=Option(value="not_said", label=declined))
    questions = (
        Question(key="age", prompt="How old are you, in years?", format=years),
        choice(
            "gender",
            "What is your gender?",
            woman="Woman",
            man="Man",
            non_binary="Non-binary",
            other="Another gender",
            not_said=declined,
        ),
        choice(
            "education",
            "What is the highest level of education that you have completed?",
            below_secondary="Less than secondary or high school",
            secondary="Secondary or high school",
            vocational="Vocational training, or some college",
            bachelor="Bachelor’s degree",
            postgraduate="Master’s degree or doctorate",
            not_said=declined,
        ),
    )
    step = Step(key="demographics", title="About you", questions=questions)
    return Block(key="demographics", title="About you", role=Role.SURVEY, steps=(step,))
