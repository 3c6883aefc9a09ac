"""Brings all that is stored to format 2. studies/upgrades.py says how each kind of document changes."""

import json
from functools import partial

import django.db.models.deletion
from django.db import migrations, models

from models_engine.questions import fingerprint
from studies import upgrades
from studies.modelling.media import change_table


def upgrade(apps, schema_editor):
    def rows(model):
        return apps.get_model("studies", model).objects

    if schema_editor.connection.vendor == "postgresql":
        # Checks that were put off until the commit would stop the tables from being altered afterwards.
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    old_contents = set(rows("Content").values_list("pk", flat=True))
    for study in rows("Study").all():
        upgrade_study(study, rows)
        record_voided_batches(study)
    upgrade_jobs(rows)
    upgrade_runs(rows)
    upgrade_results(rows)
    for content_hash in old_contents:
        rows("Content").filter(pk=content_hash).delete()


def upgrade_study(study, rows):
    def old_design(content_id):
        return json.loads(rows("Content").get(pk=content_id).document)

    def new_content(content_id, old_recipe):
        design = upgrades.design(old_design(content_id), old_recipe)
        text = upgrades.as_text(design)
        return rows("Content").get_or_create(hash=fingerprint(design), defaults={"document": text})[0]

    # The first release set the edited draft aside while its clips were generated anew.
    edited = study.recipe.get("around")
    if edited and study.draft_id is None and rows("Content").filter(pk=edited).exists():
        study.draft_id = edited
        for job in study.jobs.filter(name__in=("build", "build_long")).order_by("-pk")[:1]:
            job.document["arguments"] |= {"recipe": study.recipe, "keep_edits": True}
            job.save()

    published = study.versions.exclude(number=None).order_by("number")
    study.notes = upgrades.notes_on_designs(
        (old_design(version.content_id) for version in published), study.draft_id and old_design(study.draft_id)
    )
    with_runs = [version for version in published if version.runs.exclude(model="").exists()]
    if any(upgrades.has_unasked_trials(old_design(version.content_id)) for version in with_runs):
        study.notes.append(upgrades.UNASKED_TRIALS)
    with_ibl_walk = published.filter(runs__model="ibl-walk")
    if any(upgrades.has_mixed_walks(old_design(version.content_id)) for version in with_ibl_walk):
        study.notes.append(upgrades.MIXED_WALKS)
    for version in study.versions.all():
        upgrade_scripts(version, old_design(version.content_id))
        version.hash = version.content_id
        version.content = new_content(version.content_id, version.recipe)
        version.recipe = with_new_tables(upgrades.recipe(version.recipe, study.preset), study)
        version.save()
    for edit in study.edits.all():
        edit.before = new_content(edit.before_id, edit.recipe)
        edit.recipe = with_new_tables(upgrades.recipe(edit.recipe, study.preset), study)
        edit.save()
    for plan in study.power_plans.all():
        plan.content = new_content(plan.content_id, study.recipe)
        plan.save()
    for proposal in rows("Proposal").filter(study=study):
        proposal.document = upgrades.proposals(proposal.document, partial(basis_of_recipe, study))
        proposal.save()
    old_recipe, old_draft = study.recipe, study.draft_id
    study.recipe = with_new_tables(upgrades.recipe(old_recipe, study.preset), study)
    if old_draft:
        study.draft = new_content(old_draft, old_recipe)
        # The draft may have come from an archive whose hash a paper cites.
        study.recipe["published_as"] = {study.draft_id: old_draft}
    study.save()


def with_new_tables(recipe, study):
    recipe["parameters"] = upgrades.stored_tables(
        recipe["parameters"], study.preset, partial(change_table, study.owner_id)
    )
    return recipe


def basis_of_recipe(study):
    from studies.design.presets import preset_named

    parameters = preset_named(study.preset).Parameters.read(study.recipe["parameters"])
    changed = parameters.model_dump(mode="json", exclude={"points"}, exclude_defaults=True)
    return fingerprint([study.recipe["seed"], changed])


def upgrade_scripts(version, design):
    """Put the instructions into each script. It keeps its name and its predictions."""
    for script in list(version.scripts.all()):
        variants = {} if design.get("whole_script") else whole_scripts(script, design)
        for number, (places, visits) in enumerate(variants.values() or [(script.places, [])]):
            if number == 0:
                script.places, script.order = places, fingerprint(places)
                script.save()
            else:
                split_off(script, places, visits)


def whole_scripts(script, design):
    """Return the places and the visits of each whole script that this one stood for."""
    plans = list(script.visits.order_by("pk").values_list("pk", "plan"))
    written = [upgrades.written_plan(design, condition) for condition in design["conditions"]]
    plans += [(None, plan) for plan in written if upgrades.trials_with_a_stimulus(design, plan) == script.places]
    if not plans:
        # Its only visits were erased, so its order goes into the plan of a condition that has those trials.
        plan = next((plan for plan in written if all(place in plan for place in script.places)), [])
        trials = upgrades.trials_with_a_stimulus(design, plan)
        others = [place for place in plan if place not in trials]
        plans = [(None, sorted([*script.places, *others], key=lambda place: place[0]))]
    variants = {}
    for visit, plan in plans:
        places = upgrades.whole_script(design, plan)
        visits = variants.setdefault(fingerprint(places), (places, []))[1]
        if visit:
            visits.append(visit)
    return variants


def split_off(script, places, visits):
    """Give visits that saw the same trials after other instructions a script of their own."""
    order = fingerprint(places)
    name = "s" + fingerprint([script.name, order])[:15]
    copy = script.version.scripts.create(name=name, order=order, places=places)
    for stored in script.passes.all():
        copy.passes.create(run_id=stored.run_id, condition=stored.condition, document=stored.document)
    for visit in visits:
        script.visits.filter(pk=visit).update(script=copy)


def record_voided_batches(study):
    for action in study.audit.values_list("action", flat=True):
        if found := upgrades.voided_batch(action):
            study.voided_batches.create(kind=found[0], number=found[1], made_at=None)


def upgrade_jobs(rows):
    studies = {study.pk: study for study in rows("Study").all()}
    for job in each(rows("Job")):
        study = studies.get(job.study_id)
        about = {"slug": study.slug, "owner_id": study.owner_id, "preset": study.preset} if study else {}
        job.name, job.queue, arguments = upgrades.job(job.name, job.document["arguments"], about)
        if "recipe" in arguments:
            with_new_tables(arguments["recipe"], study)
        job.document = {"format_version": 2, "arguments": arguments}
        job.key = fingerprint([job.name, arguments])
        job.save()


def upgrade_runs(rows):
    for run in each(rows("Run").exclude(model="")):
        new = upgrades.model_and_parameters({"model": run.model, "parameters": run.parameters})
        run.code_version = upgrades.code_version(new["model"], run.code_version)
        run.model, run.parameters = new["model"], new["parameters"]
        run.save()


def upgrade_results(rows):
    for report in each(rows("CachedReport")):
        report.pool = upgrades.pool(report.simulated, report.imported)
        report.document = json.dumps(upgrades.report(json.loads(report.document)))
        report.save(update_fields=["pool", "document"])
    for fit in each(rows("StoredFit")):
        fit.pool = upgrades.pool(fit.simulated, fit.imported)
        old = json.loads(fit.document)
        if upgrades.has_wrong_held_out_predictions(old):
            # No set of participants has this key, so the report and the exports leave the fit out.
            fit.key = ""
        fit.document = json.dumps(upgrades.fit(old))
        fit.save()
    for plan in each(rows("PowerPlan")):
        plan.settings["models"] = [upgrades.model_and_parameters(model) for model in plan.settings["models"]]
        if plan.document:
            plan.document = json.dumps(upgrades.power_plan(json.loads(plan.document)))
        plan.save()
    for comparison in each(rows("Comparison")):
        comparison.settings["format_version"] = 2
        comparison.responses = upgrades.as_utf_8(bytes(comparison.responses))
        comparison.predictions = upgrades.as_utf_8(bytes(comparison.predictions))
        if comparison.document:
            comparison.document = json.dumps(upgrades.report(json.loads(comparison.document)))
        comparison.save()
    for table in each(rows("LabelTable")):
        table.data = upgrades.as_utf_8(bytes(table.data))
        table.save()


def each(rows):
    """Yield the rows one at a time, since some are large, with no cursor open while they are saved."""
    for pk in list(rows.values_list("pk", flat=True)):
        yield rows.get(pk=pk)


class Migration(migrations.Migration):

    dependencies = [
        ('studies', '0007_predictions_by_condition'),
    ]

    operations = [
        migrations.CreateModel(
            name='VoidedBatch',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('approval', 'Approval'), ('bonus', 'Bonus')], max_length=10)),
                ('number', models.PositiveBigIntegerField()),
                ('made_at', models.DateTimeField(help_text='When the batch was made, if that is known.', null=True)),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.RemoveConstraint(
            model_name='script',
            name='one_script_per_order',
        ),
        migrations.RemoveConstraint(
            model_name='storedfit',
            name='one_fit_for_each_pool',
        ),
        migrations.AddField(
            model_name='cachedreport',
            name='pool',
            field=models.CharField(choices=[('real', 'Real'), ('preview', 'Preview'), ('simulated', 'Simulated'), ('imported', 'Imported')], default='', max_length=20),
            preserve_default=False,
        ),
        migrations.AddField(
            model_name='job',
            name='queue',
            field=models.CharField(default='', help_text='Each queue has its own worker.', max_length=20),
            preserve_default=False,
        ),
        migrations.AddField(
            model_name='run',
            name='held',
            field=models.JSONField(default=list, help_text='The parameters that were set, which a fit leaves as they are.'),
        ),
        migrations.AddField(
            model_name='script',
            name='order',
            field=models.CharField(default='', help_text='A fingerprint of `places`, by which it is found.', max_length=64),
            preserve_default=False,
        ),
        migrations.AddField(
            model_name='storedfit',
            name='pool',
            field=models.CharField(choices=[('real', 'Real'), ('preview', 'Preview'), ('simulated', 'Simulated'), ('imported', 'Imported')], default='', max_length=20),
            preserve_default=False,
        ),
        migrations.AddField(
            model_name='study',
            name='notes',
            field=models.JSONField(blank=True, default=list, help_text='Doubts about its data, shown until a researcher has checked them.'),
        ),
        migrations.AddField(
            model_name='version',
            name='hash',
            field=models.CharField(default='', help_text="The design's hash when it was published, which a paper may cite.", max_length=64),
            preserve_default=False,
        ),
        migrations.AlterField(
            model_name='edit',
            name='recipe',
            field=models.JSONField(help_text="The study's recipe before the change."),
        ),
        migrations.AlterField(
            model_name='proposal',
            name='document',
            field=models.JSONField(help_text='`format_version`, and `proposals`, the newest first.'),
        ),
        migrations.AlterField(
            model_name='script',
            name='name',
            field=models.CharField(help_text='What exports and uploaded predictions call it.', max_length=16),
        ),
        migrations.AlterField(
            model_name='study',
            name='recipe',
            field=models.JSONField(help_text="The preset's seed and parameters, and the models to run."),
        ),
        migrations.AddField(
            model_name='voidedbatch',
            name='study',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='voided_batches', to='studies.study'),
        ),
        migrations.RunPython(upgrade),
        migrations.RemoveField(
            model_name='cachedreport',
            name='imported',
        ),
        migrations.RemoveField(
            model_name='cachedreport',
            name='simulated',
        ),
        migrations.RemoveField(
            model_name='storedfit',
            name='imported',
        ),
        migrations.RemoveField(
            model_name='storedfit',
            name='simulated',
        ),
        migrations.AddConstraint(
            model_name='script',
            constraint=models.UniqueConstraint(fields=('version', 'order'), name='one_script_per_order'),
        ),
        migrations.AddConstraint(
            model_name='storedfit',
            constraint=models.UniqueConstraint(fields=('study', 'pool'), name='one_fit_for_each_pool'),
        ),
    ]
