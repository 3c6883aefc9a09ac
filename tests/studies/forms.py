import io
import re

from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from studies import jobs


def picture(colour="red", kind="PNG"):
    file = io.BytesIO()
    Image.new("RGB", (4, 4), colour).save(file, kind)
    return SimpleUploadedFile("picture.png", file.getvalue())


def _shown(field):
    if field.widget_type == "nullbooleanselect":
        return field.field.widget.format_value(field.value())
    if field.value() is None and field.widget_type == "select":
        return next(iter(field.field.choices))[0]
    return field.value()


def as_shown(client, url, **changes):
    """Returns what a browser would post of a page's form: what it shows, apart from the changes."""
    shown = {field.name: _shown(field) for field in client.get(url).context["form"]}
    return {
        name: re.sub(r"\r?\n", "\r\n", value) if isinstance(value, str) else value
        for name, value in (shown | changes).items()
        if value is not None and value is not False
    }


def submit(client, url, **changes):
    return client.post(url, as_shown(client, url, **changes))


def followed(client, reply):
    """Runs the job that a form was handed to, and returns what its page then gives."""
    waiting = re.search(r"[?&]job=(\d+)$", reply.get("Location", ""))
    if not waiting:
        return reply
    jobs.run(int(waiting[1]))
    return client.get(reply.url)


def submit_and_wait(client, url, **changes):
    return followed(client, submit(client, url, **changes))


def post_and_wait(client, url, data):
    return followed(client, client.post(url, data))


def dataset_from(client, url, **form):
    return client.get(post_and_wait(client, url, form).context["download_url"]).streaming_content


def kept_in(page):
    """The tickets of the files that a form was shown again with."""
    return re.findall(r'name="kept" value="([^"]+)" checked', page.text)
