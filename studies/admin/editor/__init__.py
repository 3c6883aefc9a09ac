"""The pages that edit a study's draft."""

from django.urls import register_converter

from studies.admin.editor import importing, language, outline, questions, steps
from studies.admin.editor.base import AddressConverter
from studies.admin.owned import FORM, GET, POST, Route

register_converter(AddressConverter, "address")

PAGES: tuple[Route, ...] = (
    ("design", "design/", outline.outline, GET),
    ("basics", "design/basics/", outline.basics, FORM),
    ("language", "design/language/", language.choose, FORM),
    ("phrases", "design/language/phrases/", language.phrases, FORM),
    ("text", "design/language/text.csv", language.download, GET),
    ("translate", "design/language/upload/", language.upload, FORM),
    ("arrange", "design/arrange/<address:address>/", outline.arrange, POST),
    ("undo", "design/undo/<int:edit_id>/", outline.undo, POST),
    ("picture", "design/pictures/<slug:name>", steps.picture, GET),
    ("add_block", "design/blocks/add/", outline.add, FORM),
    ("block", "design/blocks/<int:block>/", outline.show, GET),
    ("edit_block", "design/blocks/<int:block>/edit/", outline.edit, FORM),
    ("import_questions", "design/blocks/<int:block>/import/", importing.import_table, FORM),
    ("add_step", "design/blocks/<int:block>/steps/add/", steps.edit, FORM),
    ("step", "design/blocks/<int:block>/steps/<int:step>/", steps.show, GET),
    ("edit_step", "design/blocks/<int:block>/steps/<int:step>/edit/", steps.edit, FORM),
    ("step_file", "design/blocks/<int:block>/steps/<int:step>/files/<str:name>", steps.stimulus_file, GET),
    ("add_question", "design/blocks/<int:block>/steps/<int:step>/questions/add/", questions.edit, FORM),
    ("question", "design/blocks/<int:block>/steps/<int:step>/questions/<int:slot>/", questions.edit, FORM),
)
