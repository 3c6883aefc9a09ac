from django.db import migrations, models


def split_folder_answers(apps, schema_editor):
    stored = apps.get_model("studies", "FolderAnswers").objects
    for pk in list(stored.order_by("pk").values_list("pk", flat=True)):
        from studies.modelling.imported_people import PersonalData, parts_of

        whole = stored.get(pk=pk)
        for part, content in parts_of(PersonalData.model_validate_json(whole.document)):
            stored.create(study_id=whole.study_id, key=whole.key, part=part, document=content.model_dump_json())
        whole.delete()


class Migration(migrations.Migration):

    dependencies = [
        ('studies', '0018_requests_and_replies'),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name='folderanswers',
            name='one_set_of_answers_per_key',
        ),
        migrations.RemoveConstraint(
            model_name='run',
            name='one_run_per_label',
        ),
        migrations.AddField(
            model_name='folderanswers',
            name='part',
            field=models.CharField(choices=[('outline', 'Outline'), ('people', 'People'), ('predictions', 'Predictions')], default='outline', max_length=12),
        ),
        migrations.AddField(
            model_name='run',
            name='is_in_use',
            field=models.BooleanField(default=True, help_text='Uploaded predictions are not, while they are being stored or deleted.'),
        ),
        migrations.AddField(
            model_name='settlement',
            name='is_under_way',
            field=models.BooleanField(default=False, help_text='A job is still making it, or undoing it. Until then nobody can be paid.'),
        ),
        migrations.AddIndex(
            model_name='folderanswers',
            index=models.Index(fields=['study', 'key', 'part'], name='parts_of_folder_answers'),
        ),
        migrations.AddConstraint(
            model_name='run',
            constraint=models.UniqueConstraint(condition=models.Q(('is_in_use', True)), fields=('version', 'label'), name='one_run_per_label'),
        ),
        migrations.RunPython(split_folder_answers, migrations.RunPython.noop),
    ]
