import django.db.models.deletion
from django.db import migrations, models

STATUSES = {
    "approved": "approved",
    "partially approved": "approved",
    "awaiting review": "submitted",
    "submitted": "submitted",
    "active": "active",
    "reserved": "active",
    "returned": "returned",
    "timed out": "timed_out",
    "rejected": "rejected",
    "screened out": "screened_out",
    "not in the file": "unlisted",
}
PLATFORM_FIELDS = {
    "prolific": ["STUDY_ID", "SESSION_ID"],
    "connect": ["projectId"],
    "mturk": ["hitId", "turkSubmitTo"],
}


def record_platforms(visits):
    visits.filter(identity__platform_id="").update(platform="open")
    for platform, names in PLATFORM_FIELDS.items():
        visits.filter(identity__platform_fields__has_any_keys=names).update(platform=platform)


def record_statuses(visit, rows):
    """Read what the platform said out of the visit's log, settlement by settlement, so that each can be undone."""
    said = {}
    for event in visit.events.filter(settlement__is_undone=False).order_by("pk"):
        status = STATUSES.get(event.detail.removeprefix("On the platform: "))
        # A restore held pay again without saying why.
        if status is None and set(said.values()) <= {"approved", "submitted"}:
            status = "active"
        if status:
            said[event.settlement_id] = status
    for settlement, status in said.items():
        if status != visit.platform_status:
            rows("StatusChange").create(
                settlement_id=settlement, identity=visit.identity, before=visit.platform_status, after=status
            )
            visit.platform_status = status


def keep_only_decisions_by_hand(visit):
    last = visit.events.filter(kind__in=("pay_withheld", "pay_restored")).order_by("pk").last()
    if last and last.settlement_id is None:
        # A restore logged each release again, whoever had made it.
        visit.pay_released = not visit.pay_withheld and last.kind == "pay_restored" and last.actor_id is not None
    elif last and last.kind == "pay_withheld":
        visit.pay_withheld = False


def take_in_settlements(apps, schema_editor):
    def rows(name):
        return apps.get_model("studies", name).objects

    if schema_editor.connection.vendor == "postgresql":
        # Checks that were put off until the commit would stop the new tables' indexes from being made.
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    visits = rows("Visit").filter(pool="real")
    record_platforms(visits)
    logged = rows("Event").filter(kind__in=("pay_withheld", "pay_restored", "place_freed", "place_restored"))
    for visit in visits.filter(pk__in=logged.values("visit")):
        record_statuses(visit, rows)
        keep_only_decisions_by_hand(visit)
        visit.save(update_fields=["platform_status", "pay_withheld", "pay_released"])
    with_withdrawals = visits.filter(platform_status="returned").values("study")
    rows("CachedReport").filter(study__in=with_withdrawals, pool="real").delete()
    for batch in rows("PaymentBatch").all():
        action = f"Downloaded the ids of batch {batch.kind}-{batch.pk}"
        if rows("AuditEntry").filter(study=batch.study_id, action=action).exists():
            rows("PaymentBatch").filter(pk=batch.pk).update(is_downloaded=True)


class Migration(migrations.Migration):

    dependencies = [
        ('studies', '0010_one_home'),
    ]

    operations = [
        migrations.RemoveField(
            model_name='visit',
            name='place_freed',
        ),
        migrations.AddField(
            model_name='paymentbatch',
            name='is_downloaded',
            field=models.BooleanField(default=False, help_text='Until it is, nobody in it can have been paid.'),
        ),
        migrations.AddField(
            model_name='visit',
            name='pay_released',
            field=models.BooleanField(default=False, help_text='By a researcher, whatever the platform says.'),
        ),
        migrations.AddField(
            model_name='visit',
            name='platform_status',
            field=models.CharField(blank=True, choices=[('', 'Not settled up'), ('unlisted', 'Not in the file'), ('unknown', 'Unknown'), ('timed_out', 'Timed out'), ('screened_out', 'Screened out'), ('rejected', 'Rejected'), ('returned', 'Returned'), ('active', 'Active'), ('submitted', 'Awaiting review'), ('approved', 'Approved')], default='', max_length=20),
        ),
        migrations.AddField(
            model_name='visit',
            name='platform',
            field=models.SlugField(blank=True, db_index=False, default='', help_text='The recruiter by which a real visit came, if that is known.'),
        ),
        migrations.AddField(
            model_name='visit',
            name='return_overruled',
            field=models.BooleanField(default=False, help_text='A researcher included it after it was returned on the platform.'),
        ),
        migrations.AlterField(
            model_name='visit',
            name='excluded',
            field=models.BooleanField(default=False, help_text='By a rule or by hand. See `standing` for the rest.'),
        ),
        migrations.AlterField(
            model_name='visit',
            name='judged_by_hand',
            field=models.BooleanField(default=False, help_text='Rules then leave `excluded` alone, and the platform excludes nobody.'),
        ),
        migrations.AlterField(
            model_name='visit',
            name='pay_withheld',
            field=models.BooleanField(default=False, help_text='By a researcher.'),
        ),
        migrations.CreateModel(
            name='StatusChange',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('before', models.CharField(blank=True, choices=[('', 'Not settled up'), ('unlisted', 'Not in the file'), ('unknown', 'Unknown'), ('timed_out', 'Timed out'), ('screened_out', 'Screened out'), ('rejected', 'Rejected'), ('returned', 'Returned'), ('active', 'Active'), ('submitted', 'Awaiting review'), ('approved', 'Approved')], max_length=20)),
                ('after', models.CharField(blank=True, choices=[('', 'Not settled up'), ('unlisted', 'Not in the file'), ('unknown', 'Unknown'), ('timed_out', 'Timed out'), ('screened_out', 'Screened out'), ('rejected', 'Rejected'), ('returned', 'Returned'), ('active', 'Active'), ('submitted', 'Awaiting review'), ('approved', 'Approved')], max_length=20)),
                ('identity', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='studies.identity')),
                ('settlement', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='changes', to='studies.settlement')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Debt',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('approval', 'Approval'), ('bonus', 'Bonus')], max_length=10)),
                ('amount', models.DecimalField(decimal_places=2, max_digits=9)),
                ('payee', models.CharField(blank=True, help_text='What a batch calls them, if that is kept.', max_length=200)),
                ('platform', models.SlugField(blank=True, db_index=False)),
                ('platform_study', models.TextField(blank=True)),
                ('submission_hash', models.CharField(blank=True, help_text="To find it in the platform's files.", max_length=64)),
                ('platform_status', models.CharField(blank=True, choices=[('', 'Not settled up'), ('unlisted', 'Not in the file'), ('unknown', 'Unknown'), ('timed_out', 'Timed out'), ('screened_out', 'Screened out'), ('rejected', 'Rejected'), ('returned', 'Returned'), ('active', 'Active'), ('submitted', 'Awaiting review'), ('approved', 'Approved')], max_length=20)),
                ('pay_released', models.BooleanField(default=False)),
                ('is_closed', models.BooleanField(default=False, help_text='It was paid or waived, and has no payee.')),
                ('identity', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='debts', to='studies.identity')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('identity', 'kind'), name='one_debt_of_a_kind')],
            },
        ),
        migrations.RunPython(take_in_settlements, migrations.RunPython.noop),
    ]
