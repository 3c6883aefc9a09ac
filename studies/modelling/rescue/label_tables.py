"""Tables of labelled utterances, kept as they were uploaded."""

from models_engine import usar
from studies.models import LabelTable, User


def add_label_table(owner: User, upload: usar.Upload) -> LabelTable:
    summary = usar.summarize_labels(upload).model_dump(mode="json")
    document = {"format_version": 1, "columns": upload.columns, "summary": summary}
    return LabelTable.objects.create(owner=owner, name=upload.name, data=upload.read(), document=document)


def as_upload(table: LabelTable) -> usar.Upload:
    return usar.Upload(bytes(table.data), table.name, table.document["columns"])
