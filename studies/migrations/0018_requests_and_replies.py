"""Language models get budgets. Their replies are filed by server, wording and number, less those that were failures."""

import json
from collections import Counter

import django.db.models.deletion
from django.db import migrations, models

from studies import upgrades


def upgrade(apps, schema_editor):
    def rows(name):
        return apps.get_model("studies", name).objects

    if schema_editor.connection.vendor == "postgresql":
        # Checks that were put off until the commit would stop the tables from being altered afterwards.
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    runs, replies = rows("Run").filter(model="language-model"), rows("ModelReply")
    seeds = {
        (study, label): seed for study, label, seed in runs.values_list("version__study", "label", "seed")
    }
    for study, label in seeds:
        # Nobody has accepted any more than were sent. Only these labels go on using the replies, since it is not
        # known whose weights gave them.
        sent = replies.filter(study=study, label=label).count()
        rows("RequestBudget").create(
            study_id=study, label=label, accepted=sent, requests=sent, source=upgrades.UNRECORDED_SERVER
        )

    for study in rows("Study").filter(live=None):
        for run in study.recipe.get("runs", ()):
            if run["model"] == "language-model":
                rows("RequestBudget").create(study=study, label=run["label"])

    first_seeds = dict(runs.order_by("-pk").values_list("version__study", "seed"))
    sampled, with_probabilities = Counter(), set()
    for pk in list(replies.order_by("pk").values_list("pk", flat=True)):
        row = replies.get(pk=pk)
        question = json.loads(row.question)
        reply = upgrades.model_reply(json.loads(row.document), question)
        if reply is None:
            replies.filter(pk=pk).delete()
            continue
        digest, number = row.request, 0
        if row.study_id in first_seeds:
            # The label that first asked may have been removed, and its replies used by another.
            seed = seeds.get((row.study_id, row.label), first_seeds[row.study_id])
            wording = upgrades.wording_digest(question, seed or 0)
            if not reply["first_token"]:
                sampled[row.study_id, wording] += 1
                digest, number = wording, sampled[row.study_id, wording]
            elif (row.study_id, wording) not in with_probabilities:
                with_probabilities.add((row.study_id, wording))
                digest = wording
        replies.filter(pk=pk).update(
            request=digest,
            number=number,
            question=json.dumps(question | {"format_version": 2, "server": ""}),
            document=json.dumps(reply),
        )

    passes = rows("ScriptPass")
    for pk in list(passes.filter(run__in=runs).values_list("pk", flat=True)):
        passes.filter(pk=pk).update(document=upgrades.language_pass(passes.get(pk=pk).document))


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0017_arrangements_and_answers_cut_short"),
    ]

    operations = [
        migrations.CreateModel(
            name="RequestBudget",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("label", models.CharField(max_length=100)),
                ("accepted", models.IntegerField(default=0)),
                (
                    "requests",
                    models.IntegerField(default=0, help_text="Sent, and not turned away by the server."),
                ),
                ("failures", models.IntegerField(default=0)),
                ("input_tokens", models.BigIntegerField(default=0)),
                ("output_tokens", models.BigIntegerField(default=0)),
                (
                    "is_short",
                    models.BooleanField(
                        default=False, help_text="A run has stopped until more are accepted."
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        blank=True, help_text="Of the replies that it uses and adds to.", max_length=64
                    ),
                ),
                (
                    "identity",
                    models.CharField(
                        blank=True,
                        help_text="A hash of the server and weights that alone may answer, once known.",
                        max_length=64,
                    ),
                ),
                (
                    "dialect",
                    models.JSONField(
                        help_text="What the server takes, once a trial request has shown it.", null=True
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="budgets",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("study", "label"), name="one_budget_per_label")
                ],
            },
        ),
        migrations.RemoveConstraint(model_name="modelreply", name="one_reply_per_request"),
        migrations.AddField(
            model_name="modelreply",
            name="source",
            field=models.CharField(
                default=upgrades.UNRECORDED_SERVER,
                help_text="A hash of the server and its weights.",
                max_length=64,
            ),
            preserve_default=False,
        ),
        migrations.AddField(
            model_name="modelreply",
            name="number",
            field=models.PositiveSmallIntegerField(
                default=0, help_text="0 asked for token probabilities, and others for samples."
            ),
            preserve_default=False,
        ),
        migrations.AlterField(
            model_name="modelreply",
            name="request",
            field=models.CharField(
                help_text="A hash of the model's name, the seed and the prompt.", max_length=64
            ),
        ),
        migrations.AlterField(
            model_name="modelreply",
            name="question",
            field=models.TextField(
                help_text="JSON: `format_version`, the `server`, the request's `settings` and its `prompt`."
            ),
        ),
        migrations.RunPython(upgrade),
        migrations.AddConstraint(
            model_name="modelreply",
            constraint=models.UniqueConstraint(
                fields=("study", "source", "request", "number"), name="one_reply_per_request"
            ),
        ),
    ]
