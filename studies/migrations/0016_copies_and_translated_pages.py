from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('studies', '0015_longer_names'),
    ]

    operations = [
        migrations.AddField(
            model_name='picture',
            name='copy',
            field=models.BinaryField(default=b'', help_text='What observers get. If it is empty, they get `data`.'),
        ),
        migrations.AddField(
            model_name='picture',
            name='copy_type',
            field=models.CharField(blank=True, max_length=20),
        ),
        migrations.AddField(
            model_name='visit',
            name='translated',
            field=models.BooleanField(default=False, help_text='The browser changed the words of a screen, as a translator does.'),
        ),
    ]
