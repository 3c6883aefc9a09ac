"""Each table's fixed columns, in order, with the meanings that the codebook gives. Factors follow them."""

_PARTICIPANT = {"participant": "The visit’s random pseudonym"}
_ITEM = {
    "item": "A fingerprint of the stimulus, the cut, the text and the question. It holds across versions"
}
_TRUTH = {"truth": "The right answer, if there is one. For a task or a scale, as the latest version has it"}
_SCRIPT = {"script": "The same for visits that saw the same trials in the same order"}
_SIMULATED = {"simulated": "1 if the participant is simulated"}
_STANDING = {
    "finished": "1 if the visit was completed",
    "excluded": "1 if it is excluded from the report",
    **_SIMULATED,
}
_VERSION = {"version": "The published version that the visit took"}
_CONDITION = {"condition": "The visit’s condition"}

CONDITION_FACTOR = "A factor of the visit’s condition"

QUESTION_COLUMNS = {
    "question": "The question’s name",
    "subject": "Whom it is about, where a trial asks it of several",
    "block": "The block’s name",
    "role": "What the block is for: task, consent, pages, quiz, practice, attention, scale or survey",
    "trial": "The step’s name",
    "format": "How it is scored: choice, rating (such as a Likert scale), multiple, weights, number, angle or text",
    "options": "The values that could be chosen, as a JSON list",
    "cluster": "The mission and rescuer that it is about",
}
CLUSTER_COLUMNS = {
    "parent_cluster": "The scenario, mission, walk or named trial that it is of. Intervals take its items together",
    "cluster_unit": "What the report calls a parent cluster",
}
_ITEM_NAME = {"item_name": "TRIAL/QUESTION, or TRIAL/QUESTION:SUBJECT. An upload may name the item so"}
IMPORTED_COLUMNS = {"source": "Where the answers were imported from"}
_SHOWN = {
    "step_title": "The heading of the screen",
    "step_text": "Its text, as Markdown",
    "stimulus_text": "The sentence or story that was read",
    "stimulus_start": "Where viewing started: in seconds of a video or mission, or in moves of a walk",
    "stimulus_cut": "Where it stopped for the question, likewise",
}
RESPONSE_COLUMNS = {
    **_PARTICIPANT,
    **_ITEM,
    "answer": "Empty if none was given: see no_answer. Several choices have a | between them, "
    "and weights are like A=0.75|B=0.25",
    **_TRUTH,
    "correct": "1 or 0; empty if there is no right answer",
    "error_deg": "For an angle, its distance from the truth",
    **QUESTION_COLUMNS,
    "option_order": "The order in which this person saw the options, if they were shuffled",
    "position": "The step’s number in this visit, from 1, counting pages",
    "attempt": "1, or the number of the try at a quiz",
    "rt_ms": "From the question’s appearing, after any animation, to the last change of its answer, if any",
    "submit_ms": "From the same moment to Confirm",
    "replays": "Replays of the step’s stimulus. Repeated on each of the step’s rows",
    "focus_lost": "Times that the person left the page during the step. Repeated likewise",
    "stalls": "Times that the step’s video had to wait for data. Repeated likewise",
    "answered_at": "When the server stored it, in UTC",
    **_CONDITION,
    **_SCRIPT,
    **_STANDING,
    **_VERSION,
    "introduction": "The first version that introduced the task in the same words and language as this visit’s did",
    **CLUSTER_COLUMNS,
    **_ITEM_NAME,
    "minimum": "The low end of a slider. Ratings of different ranges are scored apart",
    "maximum": "Its high end",
    "no_answer": "Why the answer is empty: skipped (it was optional), timed_out or page_failed",
    "raw_answer": "For weights by sliders, each slider’s own value. With no_answer, whatever had been entered",
    "swapped": "Where sides are random, 1 if they were swapped. The answer is given as if they had not been",
    "question_order": "The question’s place on this person’s screen, from 1",
    "step_plays": "How often the stimulus was played before the question appeared",
    "step_playback": "play, or step if people went through the stimulus at their own pace",
    "step_time_limit": "The seconds that were allowed, if there was a limit",
}
PARTICIPANT_COLUMNS = {
    **_PARTICIPANT,
    **_CONDITION,
    **_SCRIPT,
    **_VERSION,
    "outcome": "under_way, complete, no_consent, failed_quiz or failed_attention",
    **_STANDING,
    "completion_code": "The person’s own code. Empty if they got the study’s, which is a secret",
    "started_at": "When the person pressed Begin, in UTC",
    "consented_at": "When they consented",
    "consent_version": "The wording that they consented to",
    "ended_at": "When the visit ended",
    "duration_s": "From started_at to ended_at. Empty if the server’s clock was set back meanwhile",
    "steps_done": "Steps completed",
    "steps_total": "Steps in the visit",
    "failed_checks": "Attention checks failed",
    "task_answers": "Answers in the task’s blocks",
    "task_correct": "How many of those were right",
    "median_rt_ms": "Of the task’s answers",
    "replays": "Over all steps",
    "focus_lost": "Times that they left the page, over all steps",
    "stalls": "Times that video had to wait for data",
    "pastes": "Times that they pasted into an answer",
    "automated": "1 if the browser said that it was automated",
    "over_quota": "1 if they went on after their place had been given to someone else",
    "flags": "Quality flags, for review, with a | between them",
    "standing": "counted, or why the report leaves it out: no_consent, failed_quiz, failed_attention, excluded (by a "
    "rule or a researcher), rejected (on the platform), unlisted (in none of its files) or unfinished",
    "platform": "How the person came: open, prolific, mturk, connect or sona. Empty if that was not recorded",
    "language": "The code of the language of the visit’s version. Empty if that was not recorded",
    "quiz_tries": "1, and one more for each time that they tried a quiz again. Empty if they tried none",
}
ITEM_COLUMNS = {
    **_ITEM,
    **_TRUTH,
    "prompt": "The question as it was worded",
    **QUESTION_COLUMNS,
    **CLUSTER_COLUMNS,
    **_SHOWN,
    **_ITEM_NAME,
    "step_labels": "The names of the stimulus’s places, from left to right, as a JSON list",
}
PREDICTION_COLUMNS = {
    "model": "The run’s label",
    **_ITEM,
    "answer": "One option, or the number predicted",
    "probability": "Of that option, or of its being ticked in a select-all question; 1 for a number",
    **_SCRIPT,
    **_PARTICIPANT,
    **_SIMULATED,
    **_ITEM_NAME,
    "family": "For a fitted model, the run that it came from, which it need not beat",
}
EVENT_COLUMNS = {
    **_PARTICIPANT,
    "event": "Such as resumed, reconnected, excluded or included",
    "position": "The step that was next, for an event from the browser",
    "detail": "The reason for an exclusion or its reversal, or what went wrong in a lab’s own page",
    "by": "The researcher who did it",
    "at": "When, in UTC",
    **_SIMULATED,
}
SCORE_COLUMNS = {
    "block": "The block that the figure is about",
    "question": "The question that it is about",
    "factor": "If it is about part of the items, the factor that picks them",
    "level": "That factor’s level",
    "observer": "humans, or a model’s label",
    "versus": "The other side of a comparison",
    "measure": "As the manual’s page on measures defines it",
    "value": "The estimate",
    "low": "The lower end of its 95% interval",
    "high": "The upper end",
    "reason": "Why there is no value, or no interval",
    "method": "How the interval was made",
    "note": "Anything else that bears on it",
    "participants": "How many people it rests on",
    "items": "How many items",
    "responses": "How many answers",
    **_SIMULATED,
    "range": "The range of the ratings, if the question has several",
    "of": "For an effect, what it is measured on, such as accuracy",
    "versus_level": "For an effect, the level whose mean is taken from that of the first",
    "item": "The item, if the figure is about one that no model explains",
    "condition": "That item’s condition",
}
