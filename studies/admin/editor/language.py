"""A study's language, the player's phrases in it, and the translation of its own text."""

from typing import Any

from django import forms
from django.conf import global_settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse

from models_engine.errors import InputError
from models_engine.questions import fingerprint
from studies.access import Right
from studies.admin.downloads import attachment, read_upload
from studies.admin.owned import admin_url, form_page, needs, posted, researcher
from studies.design.translation import (
    COLUMNS,
    correct_phrases,
    phrases_of,
    set_language,
    text_rows,
    translate,
)
from studies.languages import SHIPPED, check_phrase, language_name
from studies.models import Study
from studies.results.table import Table, as_csv

READY = {"en": "English"} | SHIPPED


class LanguageForm(forms.Form):
    language = forms.ChoiceField()
    other = forms.CharField(
        label="Or another, by its code",
        required=False,
        max_length=12,
        help_text="Such as am, or es-mx. A region changes how numbers are written.",
    )

    def __init__(self, study: Study, data: Any) -> None:
        super().__init__(data, initial={"language": study.language})
        others = {code: name for code, name in global_settings.LANGUAGES if "latn" not in code}
        others = {
            code: name
            for code, name in (others | {study.language: language_name(study.language)}).items()
            if code not in READY
        }
        self.fields["language"].choices = {  # type: ignore[attr-defined]
            "With the player’s phrases": READY,
            "Other": sorted(others.items(), key=lambda pair: pair[1]),
        }


class PhrasesForm(forms.Form):
    def __init__(self, study: Study, data: Any) -> None:
        super().__init__(data)
        phrases = study.wording.phrases
        self.english = {f"p{fingerprint(english)[:12]}": english for english in phrases_of(study)}
        for name, english in self.english.items():
            self.fields[name] = forms.CharField(
                label=english,
                required=False,
                initial=phrases.get(english, ""),
                # So that a phrase that was not edited does not overwrite a colleague's.
                show_hidden_initial=True,
                widget=forms.TextInput({"dir": "auto", "lang": study.language}),
            )

    def clean(self) -> None:
        for name, phrase in list(self.cleaned_data.items()):
            try:
                check_phrase(self.english[name], phrase or self.english[name])
            except InputError as error:
                self.add_error(name, str(error))


class TranslationForm(forms.Form):
    table = forms.FileField(
        help_text="CSV or xlsx, with the column translation filled in. An empty cell changes nothing."
    )
    overwrite = forms.BooleanField(
        label="Overwrite what has changed",
        required=False,
        help_text="Text that was edited, or translated, after this table was downloaded.",
    )


def choose(request: HttpRequest, study: Study) -> HttpResponse:
    form = LanguageForm(study, posted(request)[0])

    def save() -> str:
        set_language(study, form.cleaned_data["other"] or form.cleaned_data["language"], researcher(request))
        return admin_url(study, "design")

    intro = (
        "The player’s own words, its numbers and the writing direction follow this, once you publish the draft. "
        "The shipped phrases are model-translated, and no native speaker has checked them: have one read them before "
        "you recruit."
    )
    return form_page(request, form, save, "Language", study, intro=intro, verb="Save")


def phrases(request: HttpRequest, study: Study) -> HttpResponse:
    form = PhrasesForm(study, posted(request)[0])

    def save() -> str:
        changed = {form.english[name]: form.cleaned_data[name] for name in form.changed_data}
        correct_phrases(study, changed, researcher(request))
        return admin_url(study, "design")

    intro = (
        "Participants see these once you publish the draft. Keep each word in {braces}. An empty phrase goes back to "
        "the shipped one."
    )
    title = f"The player’s phrases in {language_name(study.language)}"
    return form_page(request, form, save, title, study, intro=intro, verb="Save")


@needs(Right.EDIT)
def download(request: HttpRequest, study: Study) -> StreamingHttpResponse:
    return attachment(as_csv(Table(COLUMNS, list(text_rows(study))), excel=True), f"{study.slug}-text.csv")


def upload(request: HttpRequest, study: Study) -> HttpResponse:
    form = TranslationForm(*posted(request))

    def save() -> str:
        table = read_upload(form.cleaned_data["table"])
        messages.success(
            request,
            translate(study, *table, overwrite=form.cleaned_data["overwrite"], by=researcher(request)),
        )
        return admin_url(study, "design")

    intro = "Items keep their names, and options their values. Undo, on the Design tab, takes the draft’s text back."
    return form_page(request, form, save, "Upload a translation", study, intro=intro, verb="Upload")
