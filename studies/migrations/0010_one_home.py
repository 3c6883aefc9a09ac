"""Gives each person's data one home: names move to `Identity`, and what was made from answers learns its sources."""

import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models, transaction

from models_engine.errors import InputError
from models_engine.questions import fingerprint


def upgrade(apps, schema_editor):
    def rows(model):
        return apps.get_model("studies", model).objects

    if schema_editor.connection.vendor == "postgresql":
        # Checks that were put off until the commit would stop the tables from being altered afterwards.
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    owners = list(rows("User").values_list("pk", flat=True))
    if not owners:
        return
    for study in rows("Study").all():
        name_imported_people(study)
        if study.preset == "folder":
            move_folder_answers(study)
        take_ids_out_of_reasons(study, rows)
        link_label_tables(study, rows)
        if removal := study.audit.filter(action__startswith="Removed ").order_by("at").last():
            study.visits.filter(pool="preview", started_at__lt=removal.at).delete()
    link_comparisons(rows)
    # Files are deleted last, since a migration that fails must leave them.
    transaction.on_commit(partial(delete_files, owners), using=schema_editor.connection.alias)


def name_imported_people(study):
    from studies.modelling.imported_people import hash_of_answers, hash_of_name

    study.identities.filter(visit__pool="imported").update(is_imported=True)
    for visit in list(study.visits.exclude(imported_as="")):
        name = visit.imported_as
        study.identities.filter(visit=visit).update(
            platform_id=name,
            keyed_hash=hash_of_name(name),
            answers_hash=hash_of_answers(name, visit.responses.values_list("item", "answer")),
        )


def move_folder_answers(study):
    """Move the answers out of the kept tables that the study's recipes name, and name them by key instead."""
    from models_engine.tables.upload import Upload
    from studies.modelling.imported_people import from_tables
    from studies.modelling.media import keep_table, kept_table

    def read(reference):
        with suppress(InputError):  # A table that is missing could not be read before either.
            return kept_table(study.owner_id, reference).read() if reference else b""
        return b""

    from_folder, changes, sets = study.imported.get("from_folder"), {}, {}

    def convert(recipe):
        parameters = recipe["parameters"]
        old = parameters.get("responses", ""), parameters.get("predictions", "")
        if old not in changes:
            general, personal, people = from_tables(*map(read, old))
            changes[old] = {"responses": personal.key}
            if personal.predictions:
                kept = keep_table(study.owner_id, Upload(general.encode(), "predictions")) if general else ""
                changes[old]["predictions"] = kept
            sets[personal.key] = personal, people
        if old[0] == from_folder:
            study.imported["from_folder"] = changes[old]["responses"]
        parameters.update(changes[old])

    for job in study.jobs.filter(name="build"):
        if "recipe" in job.document["arguments"]:
            convert(job.document["arguments"]["recipe"])
            job.key = fingerprint([job.name, job.document["arguments"]])
            job.save()
    # The live version comes last, as the pool was made from its tables.
    versions = sorted(study.versions.all(), key=lambda version: version.pk == study.live_id)
    for row in (study, *study.edits.all(), *versions):
        convert(row.recipe)
        row.save()
    study.save()

    erased = erased_from_folder(study, sets)
    # The pool's own set comes last, so that its people are known by those answers.
    for key in sorted(sets.keys() - {""}, key=lambda key: key == study.imported.get("from_folder")):
        personal, people = sets[key]
        study.folder_answers.create(key=key, document=personal.without(erased).model_dump_json())
        for name, keyed_hash, answers_hash in people:
            is_erased = keyed_hash in erased
            fields = {"platform_id": "" if is_erased else name, "erased": is_erased, "answers_hash": answers_hash}
            study.identities.update_or_create(keyed_hash=keyed_hash, defaults=fields | {"is_imported": True})


def erased_from_folder(study, sets):
    """Return the hashes of the people who are in the folder's answers, and whose visits have been erased."""
    placed = set(study.identities.filter(visit__pool="imported").values_list("keyed_hash", flat=True))
    key, at_first = study.imported.get("from_folder"), study.imported.get("folders_visits")
    if key not in sets or at_first is None or len(placed) >= at_first:
        return set()
    return {person.keyed_hash for person in sets[key][1]} - placed


def take_ids_out_of_reasons(study, rows):
    from studies.ids_in_text import without_ids

    known = set()
    for platform_id, fields in study.identities.values_list("platform_id", "platform_fields"):
        known |= {platform_id, *fields.values()}
    kinds = ("excluded", "included", "pay_withheld", "pay_restored")
    typed = rows("Event").filter(visit__study=study, kind__in=kinds, settlement=None).exclude(actor=None)
    for pk, detail in list(typed.exclude(detail__startswith="By rule").values_list("pk", "detail")):
        typed.filter(pk=pk).update(detail=without_ids(detail, known))


def link_label_tables(study, rows):
    """Record who had finished when each of the study's label tables was kept. Delete it if any has left since."""
    for table in rows("LabelTable").filter(name=f"{study.slug}-labels.csv", created_at__gte=study.created_at):
        if not bytes(table.data).partition(b"\n")[0].rstrip().endswith(b",votes,simulated"):
            continue
        made_at = table.created_at
        labellers = study.identities.filter(
            visit__pool="real", visit__outcome="complete", visit__ended_at__lte=made_at
        ).exclude(visit__withdrawn_at__lte=made_at)
        erasures = study.audit.filter(action="Erased a real participant", at__gte=made_at)
        has_erased = erasures.exists() and study.identities.filter(erased=True, arrived_at__lte=made_at).exists()
        taught = []
        for model in rows("TrainedModel").filter(owner=table.owner_id).order_by("pk"):
            inputs = model.settings["inputs"]
            if table.pk in inputs.get("tables", ()) or set(taught) & set(inputs.get("talk", ())):
                taught.append(model.pk)
                model.sources.add(*labellers)
                model.has_erased_labels |= has_erased
                model.save()
        if has_erased or labellers.exclude(visit__withdrawn_at=None).exists():
            table.delete()
        else:
            table.sources.add(*labellers)


def link_comparisons(rows):
    from studies.ids_in_text import pseudonyms_in

    identities = dict(rows("Identity").exclude(visit=None).values_list("visit__pseudonym", "pk"))
    for pk in list(rows("Comparison").values_list("pk", flat=True)):
        comparison = rows("Comparison").get(pk=pk)
        with suppress(InputError):  # A damaged workbook shows nobody's answers.
            named = pseudonyms_in(bytes(comparison.responses)) | pseudonyms_in(bytes(comparison.predictions))
            comparison.sources.add(*(identities[name] for name in named & identities.keys()))


def delete_files(owners):
    """Delete the kept tables that name people, whether or not a study still used them, and killed processes' folders."""
    from studies.modelling.imported_people import split_predictions
    from studies.modelling.media import folder_path

    for owner in owners:
        for path in folder_path(owner, "tables").glob("*"):
            with path.open("rb") as file:
                start = file.readline(1000)
            columns = set(start.rstrip().split(b","))
            is_predictions = {b"model", b"item", b"answer", b"participant"} <= columns
            if start.startswith(b'{"format_version":1,"layout":') or (
                is_predictions and split_predictions(path.read_text(encoding="utf-8", errors="replace"))[1]
            ):
                path.unlink()
    for folder in filter(Path.is_dir, Path(settings.FILE_UPLOAD_TEMP_DIR).glob("tmp*")):
        shutil.rmtree(folder, ignore_errors=True)


class Migration(migrations.Migration):

    dependencies = [
        ('studies', '0009_checked_recordings'),
    ]

    operations = [
        migrations.AddField(
            model_name='comparison',
            name='sources',
            field=models.ManyToManyField(help_text='Whose pseudonyms its files hold.', related_name='+', to='studies.identity'),
        ),
        migrations.AddField(
            model_name='identity',
            name='answers_hash',
            field=models.CharField(blank=True, default='', help_text="Of an imported person's name and answers.", max_length=64),
        ),
        migrations.AddField(
            model_name='identity',
            name='is_imported',
            field=models.BooleanField(default=False, help_text="They came in a lab's file, and `platform_id` is their name there."),
        ),
        migrations.AddField(
            model_name='labeltable',
            name='sources',
            field=models.ManyToManyField(help_text='Whose answers it counts, if a study made it.', related_name='+', to='studies.identity'),
        ),
        migrations.AddField(
            model_name='trainedmodel',
            name='has_erased_labels',
            field=models.BooleanField(default=False, help_text='One of those people has been erased.'),
        ),
        migrations.AddField(
            model_name='trainedmodel',
            name='sources',
            field=models.ManyToManyField(help_text='Whose labels it learnt from.', related_name='+', to='studies.identity'),
        ),
        migrations.AddField(
            model_name='visit',
            name='previewed_by',
            field=models.ForeignKey(help_text='A preview goes on only while they may see the study.', null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL),
        ),
        migrations.CreateModel(
            name='FolderAnswers',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(help_text='What a recipe calls them.', max_length=64)),
                ('document', models.TextField(help_text='JSON, in which people are named by their keyed hashes.')),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='folder_answers', to='studies.study')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('study', 'key'), name='one_set_of_answers_per_key')],
            },
        ),
        migrations.RunPython(upgrade),
        migrations.RemoveField(
            model_name='visit',
            name='imported_as',
        ),
    ]
