"""A researcher's decision records the platform's status that it overruled, so that a later status outranks it."""

from django.db import migrations, models
from django.db.models import F


def upgrade(apps, schema_editor):
    def rows(name):
        return apps.get_model("studies", name).objects

    if schema_editor.connection.vendor == "postgresql":
        # Checks that were put off until the commit would stop the tables from being altered afterwards.
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    visits = rows("Visit")
    for table in (visits, rows("Debt")):
        table.filter(pay_released=True).update(paid_despite=F("platform_status"))
    visits.filter(return_overruled=True).update(included_despite="returned")
    turned_down = ("rejected", "screened_out", "unlisted")
    for visit in visits.filter(judged_by_hand=True, excluded=False, platform_status__in=turned_down):
        last = visit.events.filter(models.Q(kind="included") | models.Q(settlement__isnull=False)).order_by("pk").last()
        if last and last.kind == "included":
            visits.filter(pk=visit.pk).update(included_despite=visit.platform_status)

    unfinished = visits.filter(outcome="under_way", platform_status="active")
    changes = rows("StatusChange").filter(identity__visit__in=unfinished)
    changes.filter(before="active").update(before="under_way")
    changes.filter(after="active").update(after="under_way")
    unfinished.update(platform_status="under_way")

    returned = visits.filter(platform_status="returned").exclude(included_despite="returned")
    copies = visits.filter(pool="imported", identity__platform_id__in=returned.values("pseudonym"))
    rows("CachedReport").filter(study__in=copies.values("study")).delete()
    copies.update(platform_status="returned")


class Migration(migrations.Migration):

    dependencies = [
        ('studies', '0013_untranslated_texts'),
    ]

    operations = [
        migrations.AddField(
            model_name='debt',
            name='paid_despite',
            field=models.CharField(blank=True, default='', help_text='As in `Visit`.', max_length=20),
        ),
        migrations.AddField(
            model_name='visit',
            name='included_despite',
            field=models.CharField(blank=True, default='', help_text="The platform's status when a researcher included it.", max_length=20),
        ),
        migrations.AddField(
            model_name='visit',
            name='paid_despite',
            field=models.CharField(blank=True, default='', help_text="The platform's status when a researcher released the pay.", max_length=20),
        ),
        migrations.AlterField(
            model_name='debt',
            name='is_closed',
            field=models.BooleanField(default=False, help_text='A researcher said that it was paid or waived.'),
        ),
        migrations.AlterField(
            model_name='debt',
            name='platform_status',
            field=models.CharField(blank=True, choices=[('', 'Not settled up'), ('unlisted', 'Not in the file'), ('unknown', 'Unknown'), ('timed_out', 'Timed out'), ('screened_out', 'Screened out'), ('rejected', 'Rejected'), ('returned', 'Returned'), ('under_way', 'Still under way'), ('active', 'Active'), ('submitted', 'Awaiting review'), ('approved', 'Approved')], max_length=20),
        ),
        migrations.AlterField(
            model_name='statuschange',
            name='after',
            field=models.CharField(blank=True, choices=[('', 'Not settled up'), ('unlisted', 'Not in the file'), ('unknown', 'Unknown'), ('timed_out', 'Timed out'), ('screened_out', 'Screened out'), ('rejected', 'Rejected'), ('returned', 'Returned'), ('under_way', 'Still under way'), ('active', 'Active'), ('submitted', 'Awaiting review'), ('approved', 'Approved')], max_length=20),
        ),
        migrations.AlterField(
            model_name='statuschange',
            name='before',
            field=models.CharField(blank=True, choices=[('', 'Not settled up'), ('unlisted', 'Not in the file'), ('unknown', 'Unknown'), ('timed_out', 'Timed out'), ('screened_out', 'Screened out'), ('rejected', 'Rejected'), ('returned', 'Returned'), ('under_way', 'Still under way'), ('active', 'Active'), ('submitted', 'Awaiting review'), ('approved', 'Approved')], max_length=20),
        ),
        migrations.AlterField(
            model_name='visit',
            name='judged_by_hand',
            field=models.BooleanField(default=False, help_text='Rules then leave `excluded` alone.'),
        ),
        migrations.AlterField(
            model_name='visit',
            name='platform_status',
            field=models.CharField(blank=True, choices=[('', 'Not settled up'), ('unlisted', 'Not in the file'), ('unknown', 'Unknown'), ('timed_out', 'Timed out'), ('screened_out', 'Screened out'), ('rejected', 'Rejected'), ('returned', 'Returned'), ('under_way', 'Still under way'), ('active', 'Active'), ('submitted', 'Awaiting review'), ('approved', 'Approved')], default='', max_length=20),
        ),
        migrations.RunPython(upgrade, migrations.RunPython.noop),
        migrations.RemoveField(
            model_name='debt',
            name='pay_released',
        ),
        migrations.RemoveField(
            model_name='visit',
            name='pay_released',
        ),
        migrations.RemoveField(
            model_name='visit',
            name='return_overruled',
        ),
    ]
