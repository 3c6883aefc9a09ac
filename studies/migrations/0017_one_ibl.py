"""Gives each run of version 1 of `ibl` or `ibl-walk` the parameters with which `ibl` predicts as it did."""

from django.db import migrations

from studies import upgrades


def upgrade(apps, schema_editor):
    for run in apps.get_model("studies", "Run").objects.filter(model__in=("ibl", "ibl-walk"), code_version="1"):
        new = upgrades.model_and_parameters({"model": run.model, "parameters": run.parameters})
        run.model, run.parameters = new["model"], new["parameters"]
        run.code_version = upgrades.code_version(run.model, run.code_version)
        run.save()


class Migration(migrations.Migration):
    dependencies = [("studies", "0016_copies_and_translated_pages")]

    operations = [migrations.RunPython(upgrade)]
