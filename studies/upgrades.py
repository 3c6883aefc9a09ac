"""Turns documents of format 1 into today's, format 2.

Migrations call this, and so do the imports of archives, backups and published data sets. All other code reads
only today's shapes. Each function works on plain JSON, so that it goes on working when the classes change.
"""

import codecs
import csv
import io
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from models_engine.errors import InputError
from models_engine.questions import fingerprint
from models_engine.questions.markdown import is_read_otherwise_as_commonmark

Document = dict[str, Any]
Place = list[int]
"""The index of a block in the design, and of a step in that block."""

ChangeTable = Callable[[str, Callable[[bytes], bytes]], str]
"""Takes a recipe's name for a stored table, and a change to its bytes. Stores the result, and returns its name."""


# Designs

_STEP_DEFAULTS = {"title_counts": False, "name": "", "name_counts": False, "scenario": "", "description": ""}
_BLOCK_DEFAULTS = {"per_person": None, "feedback": False}


def design(old: Document, old_recipe: Document) -> Document:
    """Return the design with every field written out. A contact that only the recipe had moves into it."""
    blocks = []
    has_right_to_left = any(unicodedata.bidirectional(sign) in ("R", "AL") for sign in set(as_text(old)))
    for block in old["blocks"]:
        steps = [
            _STEP_DEFAULTS | _without(step, "checked_truths") | _as_it_was_shown(step, has_right_to_left)
            for step in block["steps"]
        ]
        blocks.append(_BLOCK_DEFAULTS | block | {"steps": steps})
    contact = old.get("contact", old_recipe.get("parameters", {}).get("contact", ""))
    media_notes = [note for note in old["notes"] if "is black for the first" in note]
    notes = [note for note in old["notes"] if note not in media_notes]
    changes = {"blocks": blocks, "contact": contact, "notes": notes, "media_notes": media_notes}
    return _without(old, "whole_script") | {"format_version": 2} | changes


def _as_it_was_shown(step: Document, has_right_to_left: bool) -> Document:
    """Return the fields that keep a step's text and its copies as they were, where today's would differ."""
    stimulus = step["stimulus"]
    if stimulus and stimulus["kind"] == "media":
        stimulus = stimulus | {"parts": [part | {"copy_method": 1} for part in stimulus["parts"]]}
    elif stimulus and stimulus["kind"] == "maze":
        stimulus = {"key_rule": "once"} | stimulus
    elif stimulus and stimulus.get("sources"):
        stimulus = stimulus | {"copy_method": 1}
    return {
        "stimulus": stimulus,
        "is_commonmark": is_read_otherwise_as_commonmark(step["text"]),
        "has_study_direction": has_right_to_left,
    }


def as_text(document: Document) -> str:
    return json.dumps(document, ensure_ascii=False, separators=(",", ":"))


def notes_on_designs(published: Iterable[Document], draft: Document | None) -> list[str]:
    """Return a note on each right answer that may be wrong, unless a later version corrected or confirmed it."""
    latest: dict[str, list[str]] = {}
    for old in published:
        latest |= _doubts_by_question(old)
    of_draft = _doubts_by_question(draft) if draft else {}
    return list(dict.fromkeys(note for notes in (*latest.values(), *of_draft.values()) for note in notes))


def _doubts_by_question(old: Document) -> dict[str, list[str]]:
    """Return the design's doubts, under a key by which a later version's question is known to be the same."""
    doubts: dict[str, list[str]] = {}
    for block in old["blocks"]:
        for step in block["steps"]:
            for question in step["questions"]:
                screen = [step["stimulus"], step["cut"], step["text"], step["title"], block["condition"]]
                key = fingerprint([*screen, question["prompt"], question["subject"]])
                doubts.setdefault(key, []).extend(_doubts(step, question))
    return doubts


def _doubts(step: Document, question: Document) -> Iterator[str]:
    name = ":".join(filter(None, [question["key"], question["subject"]]))
    truth, answer_format, stimulus = step["truths"].get(name), question["format"], step["stimulus"]
    if not truth:
        return
    if stimulus and stimulus["kind"] == "ring" and answer_format["kind"] == "angle":
        between_icons_deg = 180 / len(stimulus["icons"])
        if answer_format["tolerance_deg"] >= between_icons_deg:
            yield (
                f"The question {question['key']} in “{step['title']}” counts pointing at the target’s neighbour as "
                f"right. Analyse error_deg, or set Right within to {between_icons_deg / 2:g} for those who are "
                "still to come."
            )
    stored, typed = _two_readings(answer_format, truth)
    if typed and step.get("checked_truths", {}).get(name) != truth:
        yield (
            f"The right answer to “{question['prompt']}” in “{step['title']}” is “{stored}”, but “{typed}” may have "
            "been meant. Check it, and publish again if you change it."
        )


def _two_readings(answer_format: Document, truth: str) -> tuple[str, str]:
    """Return the right answer in words, and what else a researcher could have typed to get it, if anything.

    The first release read `2` as the second option, whatever the labels, and `50%` as 0.5.
    """
    if "options" in answer_format:
        labels = {option["value"]: option["label"] for option in answer_format["options"]}
        chosen = [part.partition("=")[0] for part in truth.split("|")]
        others = [label for value, label in labels.items() if label in chosen and label != value]
        return ", ".join(labels.get(value) or value for value in chosen), others[0] if others else ""
    if answer_format["kind"] in ("number", "slider") and re.fullmatch(r"0\.\d+", truth):
        percent = 100 * float(truth)
        if 1 < percent <= answer_format["maximum"]:
            return truth, f"{percent:g}%"
    return truth, ""


# Scripts. In format 1, most held only the trials that had a stimulus.


def whole_script(old: Document, plan: list[Place]) -> list[Place]:
    """Return the instructions and the trials in a visit's plan, up to its last trial."""
    roles = [old["blocks"][block]["role"] for block, _ in plan]
    end = max((number + 1 for number, role in enumerate(roles) if role == "task"), default=0)
    return [place for place, role in zip(plan[:end], roles, strict=False) if role in ("task", "pages")]


UNASKED_TRIALS = (
    "Models are now asked the trials that have no stimulus too. The runs that this study already had were not, and "
    "count as abstaining there. Remove a run and add it again to have it answer them."
)


def has_unasked_trials(old: Document) -> bool:
    """Return whether format 1 kept some of the design's questions from the models."""
    steps = [step for block in old["blocks"] if block["role"] == "task" for step in block["steps"]]
    return not old.get("whole_script") and any(step["questions"] and not step["stimulus"] for step in steps)


def trials_with_a_stimulus(old: Document, plan: list[Place]) -> list[Place]:
    """Return the script that format 1 made of a plan."""
    blocks = old["blocks"]
    return [
        [block, step]
        for block, step in plan
        if blocks[block]["role"] == "task" and blocks[block]["steps"][step]["stimulus"]
    ]


def written_plan(old: Document, condition: str) -> list[Place]:
    """Return a condition's steps as they were written, with those of a scenario together."""
    plan = []
    for index, block in enumerate(old["blocks"]):
        if block["condition"] in (None, condition):
            scenarios: dict[str | int, list[Place]] = {}
            for number, step in enumerate(block["steps"]):
                scenarios.setdefault(step.get("scenario") or number, []).append([index, number])
            plan += [place for scenario in scenarios.values() for place in scenario]
    return plan


# Recipes and archives


def recipe(old: Document, preset: str) -> Document:
    """Return the recipe with one list of runs."""
    # A language model that came with an archive was never started, since nobody here had seen its cost.
    brought = [each for each in old.get("runs", ()) if each["model"] != "language-model"]
    return {
        "format_version": 2,
        "seed": old["seed"],
        "parameters": preset_parameters(old["parameters"], preset),
        "runs": [
            model_and_parameters(each) | {"held": []} for each in (*brought, *old.get("added_runs", ()))
        ],
        "with_default_runs": not old.get("runs"),
        "published_as": {},
    }


def preset_parameters(old: Document, preset: str) -> Document:
    if preset == "folder":
        return old | {"has_short_names": True}
    if "ibl-walk" in old.get("more_models", ""):
        old = old | {
            "more_models": " ".join(name for name in old["more_models"].split() if name != "ibl-walk")
        }
    if preset != "gridworld":
        return old
    new = {"pause": "half"} | old
    if new.get("test_grids") == "chosen-calibrated":
        new["test_grids"] = "chosen"
    return new


def stored_tables(parameters: Document, preset: str, change_table: ChangeTable) -> Document:
    """Return the parameters, naming upgraded copies of the tables that they named."""
    name, change = {
        "folder": ("trials", _folder_task),
        "utterances": ("table", as_utf_8),
        "video": ("table", _table_of_cuts),
    }.get(preset, ("", as_utf_8))
    if not parameters.get(name):
        return parameters
    try:
        return parameters | {name: change_table(parameters[name], change)}
    except InputError:
        # A table that is missing or damaged could not be read before either.
        return parameters


def as_utf_8(data: bytes) -> bytes:
    """Return a table that was saved in Windows' Western code page as UTF-8, and any other as it is."""
    if data.startswith((b"PK\x03\x04", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data
    try:
        data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace").encode()
    return data


_CUT_COLUMNS = {
    "cut": ("cut", "cut_s", "time", "time_s", "end", "end_s"),
    "start": ("start", "start_s"),
    "prompt": ("prompt", "question"),
    "key": ("key",),
    "options": ("options", "choices"),
    "truth": ("truth", "correct"),
    "minimum": ("minimum", "min"),
    "maximum": ("maximum", "max"),
}


def _table_of_cuts(data: bytes) -> bytes:
    """Return a video study's table as a CSV that gives the same items. The columns that were not read go."""
    # Here, since every command loads the migrations, and few need pandas.
    from models_engine.tables import numbers, read_table

    spellings = [name for names in _CUT_COLUMNS.values() for name in names]
    old = read_table(as_utf_8(data), "The table of cuts", expected=spellings)
    found = {ours: next((name for name in names if name in old), "") for ours, names in _CUT_COLUMNS.items()}
    table = old.assign(**{ours: old[theirs] if theirs else "" for ours, theirs in found.items()})
    limits = {column: numbers(table, column, percent_of=100) for column in ("minimum", "maximum")}
    text = io.StringIO()
    writer = csv.DictWriter(text, [*_CUT_COLUMNS, "codes"])
    writer.writeheader()
    for position, row in enumerate(table[list(_CUT_COLUMNS)].to_dict("records")):
        row |= {column: repr(float(values[position])) for column, values in limits.items() if row[column]}
        row["key"] = re.sub(r"[\s-]+", "_", row["key"].lower())
        if row["options"]:
            labels = [label.strip() for label in re.split(r"[|\n]", row["options"]) if label.strip()]
            row |= {"options": "\n".join(labels), "codes": "no", "minimum": "", "maximum": ""}
        writer.writerow(row)
    return text.getvalue().encode()


def _folder_task(data: bytes) -> bytes:
    return as_text(design(json.loads(data), {})).encode()


def archive(manifest: Document, old_design: Document) -> tuple[Document, str]:
    """Return an archive's manifest, and the text of its design. It keeps the hash that a paper may cite."""
    new_recipe = recipe(manifest, manifest["preset"])
    new_design = design(old_design, manifest)
    return manifest | {
        "format_version": 2,
        "design_checksum": fingerprint(new_design),
        # An offset of 0 is also what a recording had if nobody had lined it up.
        "recordings": [
            each | {"is_lined_up": each["offset_s"] != 0, "nothing_to_hide": False}
            for each in manifest["recordings"]
        ],
        "runs": new_recipe["runs"],
        "with_default_runs": new_recipe["with_default_runs"],
        "parameters": new_recipe["parameters"],
        "settings": manifest["settings"] | {"notes": notes_on_designs([old_design], None)},
    }, as_text(new_design)


def proposals(old: Document, basis_of_recipe: Callable[[], str]) -> Document:
    """Return the decision points that were proposed for a study, each set naming the recipe that made it."""
    newest = _without(old, "format_version", "earlier")
    if "basis" not in newest:
        newest |= {"basis": basis_of_recipe(), "missions": {}}
    return {
        "format_version": 2,
        "proposals": [newest, *(each for each in old.get("earlier", ()) if "basis" in each)],
    }


# Runs and jobs

_FIRST_MODELS = (
    *("ibl", "bayesian", "nearest", "chance", "gru", "team-gru", "count-rule", "bert", "keywords"),
    *("pace-baseline", "region-baseline", "habit-baseline"),
)


def model_and_parameters(old: Document) -> Document:
    """Return the run with the model and parameters that go on predicting as it did. Its label stays.

    `ibl` with `rule=paper` was a second way to ask for `ibl-paper`. Otherwise `ibl` ignored the walk so far, and
    played mazes. `ibl-walk` used the walk, and played nothing.
    """
    if old["model"] not in ("ibl", "ibl-paper", "ibl-walk"):
        return old
    model, parameters = old["model"], _without(old["parameters"], "rule")
    if model == "ibl" and old["parameters"].get("rule") == "paper":
        model, parameters["draws"] = "ibl-paper", 1
    if model == "ibl-paper":
        parameters.pop("episodes", None)
    elif model == "ibl":
        parameters |= {"uses_walk": False, "plays_mazes": True}
    else:
        model, draws = "ibl", parameters.pop("draws", 500)
        parameters |= {"short_sight": False, "plays_grids": False, "unplayed_draws": draws}
    return old | {"model": model, "parameters": parameters}


def code_version(model: str, old: str) -> str:
    """Return the version of a run whose model is now this one, after `model_and_parameters`.

    The first release stamped its built-in models with a hash of the whole engine. Each was at version 1.
    """
    is_first = model in (*_FIRST_MODELS, "ibl-paper") and re.fullmatch(r"0\.1\.0\+[0-9a-f]{8}", old)
    version = "1" if is_first else old
    return "2" if (model, version) == ("ibl", "1") else version


MIXED_WALKS = (
    "ibl-walk is now a setting of ibl, which keeps a memory for each kind of walk where ibl-walk kept one for all. "
    "This study shows several kinds, so its predictions for new participants may differ from the stored ones. "
    "If more people take part, remove that run and add it again."
)


def has_mixed_walks(old: Document) -> bool:
    """Return whether the design shows more than one kind of walk, which `ibl-walk` treated otherwise than `ibl`."""
    shown = {
        step["stimulus"]["kind"] for block in old["blocks"] for step in block["steps"] if step["stimulus"]
    }
    return len(shown & {"gridworld", "swap-gridworld", "maze"}) > 1


_QUEUES = {
    "long": (
        *("predict_own", "predict_own_part", "predict_long", "build_long", "video_demo", "demo"),
        *("simulate", "compare", "replicate", "train", "fit", "plan"),
    ),
    "clips": ("clips", "media"),
    "language": ("predict_remote",),
}
_JOB_NAMES = {
    "predict_own": "predict",
    "predict_long": "predict",
    "predict_remote": "predict",
    "predict_own_part": "predict_part",
    "build_long": "build",
    "video_demo": "demo",
    "clips": "media",
}


def job(name: str, arguments: Document, study: Document) -> tuple[str, str, Document]:
    """Return a job's name, queue and arguments. `study` has the `slug`, `owner_id` and `preset` of its study."""
    queue = next((queue for queue, names in _QUEUES.items() if name in names), "short")
    if name == "video_demo":
        arguments = {"owner_id": study["owner_id"], "slug": study["slug"]}
    if name in ("report", "fit"):
        chosen = pool(arguments["simulated"], arguments.get("imported", False))
        arguments = _without(arguments, "simulated", "imported") | {"pool": chosen}
    if name == "fit" and arguments["options"].get("plays") == 500:
        # That was the default, which suited an engine that is gone.
        arguments["options"] = _without(arguments["options"], "plays")
    if "recipe" in arguments:
        arguments = arguments | {"recipe": recipe(arguments["recipe"], study["preset"])}
    return _JOB_NAMES.get(name, name), queue, arguments


def pool(simulated: bool, imported: bool) -> str:
    if simulated:
        return "simulated"
    return "imported" if imported else "real"


# The ledger


def voided_batch(action: str) -> tuple[str, int] | None:
    """Return the kind and the number of the batch, if this sentence of a study's log says that it was voided."""
    found = re.match(r"Voided batch (approval|bonus)-(\d+):", action)
    return (found[1], int(found[2])) if found else None


def restore_records(old: Document) -> Document:
    """Return what a restore that was cut short had noted of the data that it replaced."""
    if old.get("format_version") == 2:
        return old
    studies = []
    for study in old["studies"]:
        voided = filter(None, map(voided_batch, study["log"]))
        batches = [{"kind": kind, "number": number, "made_at": None} for kind, number in voided]
        studies.append(_without(study, "log") | {"voided": batches})
    return {"format_version": 2, "studies": studies}


# Fits and power plans

_FOLD_LINES = (
    "The held-out figures of this fit may be too low, by a fault that has since been corrected, "
    "so the report does not score it. Fit again."
)
_WIDE_INTERVALS = "The intervals of {} came from a method that made them too wide. Fit again for closer ones."
_OLD_COMPARISON = "This was computed for a comparison that the report no longer makes. Compute it again."


def has_wrong_held_out_predictions(old_fit: Document) -> bool:
    """In format 1, each fold of a model with declared parameters had a straight line of its own."""
    return old_fit["format_version"] == 1 and any("groups" in model for model in old_fit["models"].values())


def fit(old: Document) -> Document:
    """Return a fit by either of the two engines in the shape that the one engine writes."""
    models, notes = {}, list(old.get("notes", []))
    declared = [name for name, model in old["models"].items() if "groups" in model]
    for name, model in old["models"].items():
        if name in declared:
            groups = [{"range": ""} | group for group in model["groups"]]
            added = {"groups": groups, "simulates": False, "holds_out_people": False, "slices": []}
            added |= {
                "log_likelihood": None,
                "log_likelihood_sd": 0,
                "log_loss": None,
                "held_out_log_loss": None,
            }
        else:
            added = {"model": name, "run": "", "groups": [], "without_effect": [], "folds": 5}
            added |= {"simulates": name == "ibl", "holds_out_people": True}
            added |= {
                "participants": old["participants"],
                "clusters": old["stimuli"],
                "responses": old["responses"],
            }
        if model.get("model") == "ibl-walk":
            added["model"] = "ibl"
        models[name] = model | added | {"label": model.get("label") or name}
    if has_wrong_held_out_predictions(old):
        notes.append(_FOLD_LINES)
    if declared and old["participants"]:
        notes.append(_WIDE_INTERVALS.format(" and ".join(declared)))
    return old | {"format_version": 2, "models": models, "source": old.get("source", ""), "notes": notes}


def power_plan(old: Document) -> Document:
    notes = [_OLD_COMPARISON] if old["format_version"] == 1 else []
    models = [model_and_parameters(model) for model in old["models"]]
    absent = {"compared_by": "log_loss", "trials_fixed": False, "on_these_trials": None}
    return absent | old | {"format_version": 2, "models": models, "notes": notes}


# Reports

OLD_METHOD = (
    "This was scored by a method that could name the wrong model, and that has since been corrected. "
    "Score again for a verdict."
)
CORRECTED = (
    "Onlooker's method was corrected after this data set was published. The lines above say where, and "
    "Onlooker's CHANGELOG.md says why."
)
_CORRECTIONS = {
    "the ceiling and the line to beat": {"log_loss", "share_of_ceiling"},
    "accuracy against people's": {"accuracy_less_people", "equivalence_90"},
    "abstentions, and the intervals of the measures that rank": {
        *("calibrated_log_loss", "correlation", "rank_correlation", "rmse_to_people"),
        *("summed_calibrated_log_loss", "summed_log_loss"),
    },
    "intervals that left their range": {"mean", "rescaled_rmse", "rmse", "top_decile_rmse"},
}
UNEXPLAINED = "not explained by the correction"


def report(old: Document) -> Document:
    """Return the report with all its figures, under a caution that its method has been corrected."""
    if old.get("format_version") != 1:
        return old
    return old | {"format_version": 2, "caution": OLD_METHOD}


def cause_of_change(observer: str, measure: str, *, is_rating: bool) -> str:
    """Return the correction that explains why a figure in a report of format 1 comes out differently now."""
    # Of the plain log losses, only people's has changed. It is the ceiling.
    if measure.startswith("log_loss") and observer != "humans":
        return UNEXPLAINED
    name = measure.removesuffix("_difference")
    if is_rating and name == "accuracy":
        return "a rating's accuracy, whose earlier figures are now called exact_accuracy"
    return next((cause for cause, measures in _CORRECTIONS.items() if name in measures), UNEXPLAINED)


def _without(document: Document, *keys: str) -> Document:
    return {key: value for key, value in document.items() if key not in keys}


# Language models

UNRECORDED_SERVER = "unrecorded"
_PIECES_OF_A_FULL_REPLY = 10
"""A reply was limited to 12 tokens. One with this many words and signs that ends in mid-sentence had reached that."""


def model_reply(old: Document, question: Document) -> Document | None:
    """Return a stored reply with its text as a list of samples, or None if it was empty or cut off.

    Why a reply ended was not stored, so that is judged from its text.
    """
    text = old["text"]
    answer = text.rpartition("</think>")[2].strip()
    # Chinese and Japanese have no spaces, and about a token for each character.
    pieces = re.findall(r"[\u2e80-\ud7ff]|[^\W\u2e80-\ud7ff]+|[^\w ]", text)
    is_full = "max_tokens" in question["settings"] and len(pieces) >= _PIECES_OF_A_FULL_REPLY
    is_whole_option = answer.replace("*", "") in question["prompt"].splitlines()
    has_ended = not is_full or is_whole_option or answer.rstrip('*")”').endswith(tuple(".!?。！？"))
    is_finished = bool(answer) and "<think>" not in answer and has_ended
    # The first token of a model that thinks belongs to its thinking.
    first_token = old["first_token"] if answer and "think>" not in text else {}
    if not (is_finished or first_token):
        return None
    return {
        "texts": [text] if is_finished else [],
        "first_token": first_token,
        "blocked": "",
        "served_as": old["served_as"],
        "input_tokens": 0,
        "output_tokens": 0,
    }


def wording_digest(question: Document, seed: int) -> str:
    """Return the digest under which a run with this seed looks for the reply to a stored question."""
    settings = question["settings"]
    return fingerprint([settings["model"], "max_completion_tokens" in settings, seed, question["prompt"]])


def language_pass(old: Document) -> Document:
    """Return a pass whose remarks are keyed, so that passes with the same predictions are counted once."""
    if "remarks" not in old:
        return old
    remarks, key = old["remarks"], fingerprint(old["predictions"])[:12]
    reasons = [why for why, items in remarks["abstained"].items() for _ in range(items)]
    return old | {
        "remarks": {
            "read": {key: [remarks["replies"], remarks["unread"]]},
            "abstained": {f"{key} {number}": why for number, why in enumerate(reasons)},
            "served_as": remarks["served_as"],
        }
    }
