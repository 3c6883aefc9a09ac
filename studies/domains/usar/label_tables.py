"""Tables of labelled utterances, kept as they were uploaded."""

from models_engine import usar
from studies.models import LabelTable, User


def add_label_table(owner: User, upload: usar.Upload) -> LabelTable:
    """The same table again is the same row."""
    summary = usar.summarize_labels(upload).model_dump(mode="json")
    document = {"format_version": 1, "columns": upload.columns, "summary": summary}
    fields = {"owner": owner, "name": upload.name, "data": upload.read(), "document": document}
    return LabelTable.objects.filter(**fields).first() or LabelTable.objects.create(**fields)


def as_upload(table: LabelTable) -> usar.Upload:
    return usar.Upload(bytes(table.data), table.name, table.document["columns"])
