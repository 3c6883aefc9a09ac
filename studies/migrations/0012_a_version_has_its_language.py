from django.db import migrations, models

SET_TO = "Set the language to "


def give_versions_their_language(apps, schema_editor):
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    for study in apps.get_model("studies", "Study").objects.all():
        changes = changes_of_language(study)
        for version in study.versions.all():
            known = language_throughout(version, study, changes)
            # Where it is not known, the player goes on speaking as it did just before.
            version.language, version.is_language_known = known or study.language, bool(known)
            version.phrases = study.phrases.get(version.language, {})
            version.save()


def changes_of_language(study):
    """Return the time and the new code of each change, oldest first. The audit log is their only record."""
    changes = []
    for at, action in study.audit.filter(action__startswith=SET_TO).order_by("pk").values_list("at", "action"):
        code = action.removeprefix(SET_TO)
        if not changes or changes[-1][1] != code:
            changes.append((at, code))
    return changes


def language_throughout(version, study, changes):
    """Return the study's language from the version's publishing to its last use, or "" if it changed or is unknown."""
    if not changes or version.number is None:
        return study.language
    before = [code for at, code in changes if at <= version.created_at]
    after = [at for at, _ in changes if at > version.created_at]
    if after and (version.pk == study.live_id or version.visits.filter(last_active_at__gte=after[0]).exists()):
        return ""
    return before[-1] if before else ""


class Migration(migrations.Migration):

    dependencies = [
        ('studies', '0011_standing_and_debts'),
    ]

    operations = [
        migrations.AddField(
            model_name='study',
            name='text_languages',
            field=models.JSONField(blank=True, default=dict, help_text='The language in which each text was written, by its fingerprint.'),
        ),
        migrations.AddField(
            model_name='version',
            name='language',
            field=models.CharField(default='en', max_length=12),
        ),
        migrations.AddField(
            model_name='version',
            name='phrases',
            field=models.JSONField(default=dict, help_text="The lab's own for the player, by their English."),
        ),
        migrations.AddField(
            model_name='version',
            name='is_language_known',
            field=models.BooleanField(default=True, help_text='If not, the player speaks `language`, but people may have read another.'),
        ),
        migrations.RunPython(give_versions_their_language, migrations.RunPython.noop),
    ]
