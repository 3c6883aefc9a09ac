from django.db import migrations, models


def mark_those_with_an_offset(apps, schema_editor):
    # An offset of 0 is also what a recording has if nobody has lined it up.
    recordings = apps.get_model("studies", "Recording").objects
    recordings.exclude(mission=None).exclude(offset_s=0).update(is_lined_up=True)


class Migration(migrations.Migration):

    dependencies = [
        ('studies', '0008_format_2'),
    ]

    operations = [
        migrations.AddField(
            model_name='recording',
            name='is_lined_up',
            field=models.BooleanField(default=False, help_text='Whether someone has given `offset_s`.'),
        ),
        migrations.AddField(
            model_name='recording',
            name='nothing_to_hide',
            field=models.BooleanField(default=False, help_text='Its owner has looked, and it shows no answer, so it needs no mask.'),
        ),
        migrations.RunPython(mark_those_with_an_offset),
    ]
