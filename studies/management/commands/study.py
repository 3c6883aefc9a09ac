import sys
from pathlib import Path
from typing import Any, get_args

from django.core.management import CommandParser
from rich.prompt import Prompt

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.model_files import ModelFile
from models_engine.questions import Value
from models_engine.text_table import plain_text
from studies import jobs
from studies.catalog import archive_cautions, domains, queue_media
from studies.design.archive import import_study, packed
from studies.design.checklist import changes_from_live
from studies.design.drafts import draft_of
from studies.design.generation import MAX_SEED, create_study, queue_build
from studies.design.model_preview import accept_and_go_on, preview_of, publishing_notices, still_to_send
from studies.design.presets import PRESETS, waiting_for_publishing
from studies.design.publishing import publish
from studies.design.translation import COLUMNS, set_language, text_rows, translate
from studies.importing.changes import Changes
from studies.importing.files import opened
from studies.importing.folder_tables import Decision
from studies.importing.loading import changes_of, load_again, new_from_folder, read_folder
from studies.importing.writer import packed_folder
from studies.languages import language_name
from studies.management.accepting import accepted_requests, add_requests
from studies.management.base import (
    OnlookerCommand,
    add_repeated,
    owner_named,
    progress_bar,
    study_named,
)
from studies.management.file_arguments import add_file_flags, by_hash, from_files
from studies.management.intake import progress_bar_once_needed
from studies.modelling.language_models import usage_of
from studies.modelling.model_files import add_file
from studies.modelling.runs import add_run, check_label_is_free, require_addable
from studies.models import Study
from studies.results.table import Table, as_csv


class Command(OnlookerCommand):
    help = "Create, publish, translate, export or import a study, or add a model to it."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = self.add_actions(parser, "action")
        fields = " ".join(
            f"{name}: {', '.join(preset.Parameters.model_fields)}." for name, preset in PRESETS.items()
        )
        new = actions.add_parser("new", help="create a study from a preset", epilog=f"Parameters of {fields}")
        new.add_argument("slug")
        new.add_argument("--preset", required=True, choices=list(PRESETS))
        new.add_argument(
            "--seed", type=int, default=0, help="the same seed gives the same trials; default: 0"
        )
        add_repeated(new, "--set", "NAME=VALUE", "one of the preset's parameters")
        new.add_argument(
            "--files",
            nargs="+",
            default=[],
            type=Path,
            metavar="FILE",
            help="a study folder or its zip; missions' files; or a table of utterances; "
            "or a video, its table of cuts and perhaps its captions",
        )
        add_file_flags(new)
        new.add_argument(
            "--old-answers",
            choices=get_args(Decision),
            help="when a folder is loaded again: what becomes of earlier answers whose trial has changed",
        )
        new.add_argument("--owner", metavar="USERNAME", help="default: the first superuser")
        actions.add_parser("publish", help="freeze a version, and open it").add_argument("slug")
        model = actions.add_parser("add-model", help="run a model on the study, now or once it is published")
        model.add_argument("slug")
        model.add_argument("model", help="a name, or FILE.py:CLASS")
        model.add_argument("--label", help="its name in the report; default: the model's")
        model.add_argument(
            "--preview", action="store_true", help="show what a language model would be sent, and add nothing"
        )
        model.add_argument("--seed", type=int, default=0, help="default: 0")
        add_repeated(model, "--set", "NAME=VALUE", "one of its parameters")
        add_requests(model)
        requests = actions.add_parser(
            "requests", help="show what a language model has used and needs, and accept more requests"
        )
        requests.add_argument("slug")
        requests.add_argument("label")
        add_requests(requests)
        export = actions.add_parser("export", help="write the design, media and models as one archive")
        export.add_argument("slug")
        export.add_argument("file", type=Path)
        export.add_argument("--published", action="store_true", help="the live version; default: the draft")
        export.add_argument(
            "--folder", action="store_true", help="the draft as a zipped study folder instead"
        )
        text = actions.add_parser(
            "text", help="write all that participants read as a table, to be translated"
        )
        text.add_argument("slug")
        text.add_argument("file", type=Path)
        back = actions.add_parser(
            "translate", help="set the language, and take a translated table into the draft"
        )
        back.add_argument("slug")
        back.add_argument("file", type=Path, nargs="?")
        back.add_argument("--language", metavar="CODE", help="such as de, es, fr, zh-hans or ar")
        back.add_argument(
            "--overwrite", action="store_true", help="even text that has changed since the table was written"
        )
        unpack = actions.add_parser("import", help="create a study from an archive")
        unpack.add_argument("file", type=Path)
        unpack.add_argument("--slug", required=True)
        unpack.add_argument("--owner", metavar="USERNAME", help="default: the first superuser")

    def handle(self, *, action: str, slug: str, **options: Any) -> None:
        actions = {
            "new": self.new,
            "publish": self.publish,
            "add-model": self.add_model,
            "requests": self.requests,
            "export": self.export,
            "text": self.write_text,
            "translate": self.translate,
            "import": self.import_archive,
        }
        actions[action](slug, options)

    def new(self, slug: str, options: dict[str, Any]) -> None:
        if options["preset"] == "folder":
            self.load_folder(slug, options)
            return
        owner, schema = owner_named(options["owner"]), PRESETS[options["preset"]].Parameters
        parameters = by_hash(_parameters(options["set"], schema), schema, owner)
        parameters |= from_files(options["preset"], schema, owner, options)
        study = create_study(slug, owner, options["preset"], parameters, options["seed"])
        try:
            _build(study)
        except (InputError, KeyboardInterrupt):
            study.delete()
            raise
        self.stdout.write(f"Created {slug}. Open it with: onlooker study publish {slug}")

    def publish(self, slug: str, options: dict[str, Any]) -> None:
        study = study_named(slug)
        if study.draft_id is None:
            _build(study)
        for domain in domains():
            domain.update_draft(study)
        _make_media(study)
        changes = changes_from_live(study, draft_of(study)) if study.has_unpublished_draft else ""
        had_new_tables = waiting_for_publishing(study)
        notices = publishing_notices(study)
        with progress_bar_once_needed("Taking in the folder’s tables") as progress:
            version = publish(study, watch=progress)
        for notice in notices:
            how = (
                f" To accept them: onlooker study requests {slug} {notice.label}" if notice.to_accept else ""
            )
            self.note(notice.sentence + how)
        if had_new_tables:
            self.note("The folder’s earlier answers and predictions are now in use as they were last loaded.")
        advice = [line for domain in domains() for line in domain.advice(study, version.design)]
        for note in filter(None, [changes, *study.notes, *advice]):
            self.note(note)
        self.stdout.write(f"{slug} is open at {study.get_absolute_url()} ({version}, {version.hash[:12]}).")

    def export(self, slug: str, options: dict[str, Any]) -> None:
        study = study_named(slug)
        if options["folder"] and options["published"]:
            raise InputError("Only the draft can be written as a folder. Leave out --published.")
        chunks = packed_folder(study) if options["folder"] else packed(study, published=options["published"])
        with options["file"].open("wb") as file:
            file.writelines(chunks)
        self.stdout.write(f"Wrote {options['file']}.")
        for caution in archive_cautions(
            study.live.design if options["published"] and study.live else draft_of(study)
        ):
            self.note(caution)

    def write_text(self, slug: str, options: dict[str, Any]) -> None:
        table = Table(COLUMNS, text_rows(study_named(slug)))
        options["file"].write_bytes(b"".join(as_csv(table, excel=True)))
        self.stdout.write(f"Wrote {options['file']}.")

    def translate(self, slug: str, options: dict[str, Any]) -> None:
        study, path = study_named(slug), options["file"]
        if options["language"]:
            set_language(study, options["language"])
        if path:
            self.stdout.write(translate(study, path.read_bytes(), path.name, overwrite=options["overwrite"]))
        self.stdout.write(f"The language of {slug} is {language_name(study.language)}.")

    def import_archive(self, slug: str, options: dict[str, Any]) -> None:
        with options["file"].open("rb") as file, progress_bar("Importing") as progress:
            study = import_study(file, options["file"].name, slug, owner_named(options["owner"]), progress)
        self.stdout.write(
            f"Created {slug} ({study.hash_of(str(study.draft_id))[:12]}). Open it with: onlooker study publish {slug}"
        )

    def add_model(self, slug: str, options: dict[str, Any]) -> None:
        study, model = study_named(slug), options["model"]
        label = options["label"] or model
        if file := ModelFile.named(model):
            model, label = add_file(file), options["label"] or file.name
        schema = catalog.observer_class(model).Parameters
        if not 0 <= options["seed"] <= MAX_SEED:
            raise InputError(f"The seed must be from 0 to {MAX_SEED}.")
        parameters = by_hash(_parameters(options["set"], schema), schema, study.owner)
        require_addable(study, model)
        if preview := preview_of(study, model, parameters, options["seed"]):
            for line in ("The first prompt:", "", *preview.prompt.splitlines(), "", *preview.sentences()):
                self.console.print(plain_text(line), soft_wrap=True)
        if options["preview"]:
            reason = "" if preview else " Only a language model has a preview."
            self.note(f"Nothing was added.{reason}")
            return
        check_label_is_free(study, label)
        requests = 0
        if preview:
            requests = accepted_requests(options["requests"], preview.to_accept)
            preview.need.require_within(requests, preview.to_accept)
        add_run(study, label, model, parameters, options["seed"], requests=requests)
        when = "" if study.live else " It runs once that is published."
        self.stdout.write(f"Added {label} to {study}.{when}")

    def requests(self, slug: str, options: dict[str, Any]) -> None:
        study, label = study_named(slug), options["label"]
        budget = study.budgets.filter(label=label).first()
        if budget is None:
            labels = ", ".join(study.budgets.values_list("label", flat=True)) or "none"
            raise InputError(f"{study} has no language model {label}. Its language models are: {labels}.")
        self.stdout.write(
            f"{label} has used {usage_of(budget).in_words()}. It may send {budget.left:,} more."
        )
        offered = 0
        if study.live:
            preview = still_to_send(study, label)
            self.stdout.write(f"It needs {preview.need.in_words()}.")
            offered = min(preview.to_accept, budget.most_to_accept)
        requests = accepted_requests(options["requests"], offered)
        if requests or options["requests"] is not None:
            accept_and_go_on(study, label, requests)
            self.stdout.write(f"From now on it may send {requests:,}.")
        elif offered:
            self.note(f"To accept that and set it going, add --requests {offered}.")

    def load_folder(self, slug: str, options: dict[str, Any]) -> None:
        """Load a study folder into a new study, or into the study of that name if it came from a folder too."""
        if len(options["files"]) != 1:
            raise InputError("Give one study folder, or a zip of one, with --files.")
        (path,), study = options["files"], Study.objects.filter(slug=slug, preset="folder").first()
        owner = study.owner if study else owner_named(options["owner"])
        given = _parameters(options["set"], PRESETS["folder"].Parameters)
        with opened(path, path.resolve().name) as folder:
            with progress_bar("Reading the folder") as progress:
                contents = read_folder(folder, progress, study=study, given=given)
            changes = changes_of(study, contents) if study else Changes()
            decision = options["old_answers"] or self.ask(changes.question)
            with progress_bar("Storing its files") as progress:
                if study:
                    job = load_again(study, contents, progress, old_answers=decision)
                else:
                    study = new_from_folder(slug, owner, contents, progress)
                    job = queue_build(study, wake_worker=False)
        jobs.finish(job)
        study.refresh_from_db()
        _make_media(study)
        for note in filter(
            None,
            [
                *contents.notes,
                *changes.sentences,
                *([] if decision else changes.still_left_out),
                changes_from_live(study, draft_of(study)),
            ],
        ):
            self.note(note)
        self.stdout.write(
            f"Loaded {path} as the draft of {slug}. Open it with: onlooker study publish {slug}"
        )

    def ask(self, question: str) -> Any:
        """Return the researcher's decision on old answers, or None if there is no question."""
        if not question:
            return None
        if not sys.stdin.isatty():
            raise InputError(
                f"{question} Nothing was loaded. If they still answer the same question, as after a mended typo, add "
                "--old-answers keep. Otherwise add --old-answers leave-out."
            )
        self.note(question)
        return Prompt.ask(
            "Keep them as answers to the new trials, or leave them out?", choices=list(get_args(Decision))
        )


def _make_media(study: Study) -> None:
    for job in queue_media(study, draft_of(study), wake_worker=False):
        with progress_bar(job.title) as progress:
            jobs.finish(job, progress)


def _build(study: Study) -> None:
    with progress_bar("Generating the trials") as progress:
        jobs.finish(queue_build(study, wake_worker=False), progress)
    study.refresh_from_db()


def _parameters(settings: list[str], schema: type[Value]) -> dict[str, str]:
    known = schema.model_fields
    parameters = {}
    for setting in settings:
        name, is_pair, value = setting.partition("=")
        name = name.strip().replace("-", "_")
        if not is_pair or name not in known:
            raise InputError(
                f"--set takes NAME=VALUE, unlike {setting!r}. The names are {', '.join(known) or 'none'}."
            )
        parameters[name] = value
    return parameters
