from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('studies', '0012_a_version_has_its_language'),
    ]

    operations = [
        migrations.AddField(
            model_name='version',
            name='untranslated_texts',
            field=models.PositiveIntegerField(default=0, help_text='How many of its texts were still in the language that they were written in.'),
        ),
    ]
