"""Where a study's participants come from, how many it takes, and whom it turns away."""

from typing import Any
from urllib.parse import quote

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from pydantic import ValidationError

from studies.access import visible_studies
from studies.admin.owned import admin_url, choice_page, chosen, form_page, posted, render_page, researcher
from studies.admin.parameter_form import ParameterForm
from studies.admin.study.sharing import log_changes
from studies.models import Study, User
from studies.models.design import load_design
from studies.participation.quality import set_rules
from studies.recruiting import EXITS, RECRUITERS, Recruiting
from studies.rules import Rules

MAX_QUOTA = 1_000_000
ORIGINS = ("origins", "submit_origins")
BY_NAME = {recruiter.name: slug for slug, recruiter in RECRUITERS.items()}


class PlatformForm(forms.Form):
    id_parameter = forms.CharField(
        label="Name of the id in the link",
        max_length=50,
        help_text="Change it only if your platform uses another.",
    )
    exit_url = forms.CharField(
        label="Return address",
        required=False,
        help_text="For each outcome below that has a code and no address of its own. {code} stands for the "
        "code, and {id} for the person’s id.",
    )
    origins = forms.CharField(
        label="Sites that may frame the study",
        required=False,
        help_text="Such as https://worker.example.org, with commas between. With none at all, people get a code.",
    )
    submit_origins = forms.CharField(
        label="Sites that take the form",
        required=False,
        help_text="Those that turkSubmitTo may name, if they differ from the above. A form goes to no other.",
    )

    def __init__(self, slug: str, current: Recruiting, data: Any) -> None:
        recruiter = RECRUITERS[slug]
        shown = (
            current if current.recruiter == slug else Recruiting(recruiter=slug, exit_url=recruiter.exit_url)
        )
        initial = {
            "id_parameter": shown.id_name,
            "exit_url": shown.exit_url,
            **{name: ", ".join(getattr(shown, name)) for name in ORIGINS},
        }
        super().__init__(data, initial=initial)
        self.slug = slug
        if not recruiter.id_parameter:
            del self.fields["id_parameter"]
        if slug != "mturk":
            for name in ORIGINS:
                del self.fields[name]
        self.general = list(self.fields)
        for outcome, name in EXITS.items():
            for part, word in (("code", "Code"), ("url", "Address")):
                widget = forms.TextInput({"aria-label": f"{word} for {name}"})
                value = getattr(shown.exits.get(outcome), part, "")
                self.fields[f"{outcome}_{part}"] = forms.CharField(
                    required=False, initial=value, widget=widget
                )

    def general_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.general]

    def exit_fields(self) -> list[tuple[str, forms.BoundField, forms.BoundField]]:
        return [(name, self[f"{outcome}_code"], self[f"{outcome}_url"]) for outcome, name in EXITS.items()]

    def clean(self) -> None:
        if self.errors:
            return
        given = self.cleaned_data
        exits = {outcome: {part: given[f"{outcome}_{part}"] for part in ("code", "url")} for outcome in EXITS}
        settings = {
            "recruiter": self.slug,
            "id_parameter": given.get("id_parameter", ""),
            "exit_url": given["exit_url"],
            **{name: given.get(name, "").replace(",", " ").split() for name in ORIGINS},
            "exits": {outcome: fields for outcome, fields in exits.items() if any(fields.values())},
        }
        try:
            self.recruiting = Recruiting.model_validate(settings)
        except ValidationError as error:
            for finding in error.errors():
                place = finding["loc"]
                message = finding["msg"].removeprefix("Value error, ")
                if finding["type"] == "string_pattern_mismatch":
                    message = "Use letters, digits, hyphens and underscores."
                self.add_error(f"{place[1]}_{place[2]}" if place[0] == "exits" else str(place[0]), message)


class PlacesForm(forms.ModelForm):
    class Meta:
        model = Study
        fields = ("place_held_minutes", "barred_studies", "min_screen_width", "min_screen_height")
        widgets = {"barred_studies": forms.CheckboxSelectMultiple}

    def __init__(self, user: User, data: Any, instance: Study) -> None:
        super().__init__(data, instance=instance)
        self.conditions = conditions_of(instance)
        for condition in self.conditions:
            self.fields[_quota_field(condition)] = forms.IntegerField(
                label=f"Places in {condition}",
                required=False,
                min_value=0,
                max_value=MAX_QUOTA,
                initial=instance.quotas.get(condition),
            )
        self.order_fields([_quota_field(condition) for condition in self.conditions])
        visible = visible_studies(user).exclude(pk=instance.pk)
        self.fields["barred_studies"].queryset = visible  # type: ignore[attr-defined]
        self.barred_by_others = list(instance.barred_studies.filter(~Q(pk__in=visible)))

    @transaction.atomic
    def store(self) -> None:
        quotas = {condition: self.cleaned_data[_quota_field(condition)] for condition in self.conditions}
        self.instance.quotas = {condition: quota for condition, quota in quotas.items() if quota is not None}
        self.instance.save(
            update_fields=["quotas", "place_held_minutes", "min_screen_width", "min_screen_height"]
        )
        self.instance.barred_studies.set([*self.cleaned_data["barred_studies"], *self.barred_by_others])


def _quota_field(condition: str) -> str:
    """Return the name of a condition's field. It becomes an id in the page, which can hold no space."""
    return f"quota_{quote(condition, safe='')}"


def conditions_of(study: Study) -> list[str]:
    """Return the conditions of the live version and of the draft."""
    contents = filter(None, [study.live and study.live.content_id, study.draft_id])
    return list(dict.fromkeys(key for content in contents for key in load_design(content).conditions))


def participant_link(request: HttpRequest, study: Study) -> str:
    return study.recruiting.link(request.build_absolute_uri(study.get_absolute_url()))


def summary(request: HttpRequest, study: Study) -> HttpResponse:
    recruiting, rules = study.recruiting, study.rules
    return render_page(
        request,
        "recruiting",
        "Recruiting",
        study,
        platform=recruiting.platform,
        link=participant_link(request, study),
        exits=[(EXITS[outcome], way_out) for outcome, way_out in recruiting.exits.items()],
        quotas=[(condition, study.quotas.get(condition)) for condition in conditions_of(study)],
        barred_count=study.barred_studies.count(),
        rules=[
            (field.title, value)
            for name, field in Rules.model_fields.items()
            if (value := getattr(rules, name))
        ],
    )


def platform(request: HttpRequest, study: Study) -> HttpResponse:
    name = chosen(request, BY_NAME)
    if name is None:
        summaries = {recruiter.name: recruiter.summary for recruiter in RECRUITERS.values()}
        return choice_page(request, "Where will people come from?", study, summaries)
    form = PlatformForm(BY_NAME[name], study.recruiting, posted(request)[0])

    def save() -> str:
        form.recruiting.check_finishers_can_be_paid()
        study.recruiting_document = form.recruiting.model_dump(mode="json")
        study.save(update_fields=["recruiting_document"])
        study.audit.create(actor=researcher(request), action=f"Set the codes and exits for {name}")
        return admin_url(study, "recruiting")

    intro = RECRUITERS[BY_NAME[name]].summary
    return form_page(
        request, form, save, name, study, template="platform", of_settings=True, intro=intro, verb="Save"
    )


def places(request: HttpRequest, study: Study) -> HttpResponse:
    form = PlacesForm(researcher(request), posted(request)[0], instance=study)

    def save() -> str:
        form.store()
        log_changes(request, study, form)
        return admin_url(study, "recruiting")

    intro = "A condition whose places are left empty has no limit. These apply at once, with no new version."
    return form_page(
        request, form, save, "Places and eligibility", study, of_settings=True, intro=intro, verb="Save"
    )


def rules(request: HttpRequest, study: Study) -> HttpResponse:
    form = ParameterForm(Rules, *posted(request), values=study.rules_document)

    def save() -> str:
        moved = set_rules(study, Rules.read(form.parameters), by=researcher(request))
        log_changes(request, study, form)
        messages.success(request, f"The rules are saved. Finishers whose standing they changed: {moved}.")
        return admin_url(study, "recruiting")

    intro = (
        "Exclusion rules apply to everyone who has finished or will, except those whom you judged by hand. "
        "Loosening one brings people back. An excluded person keeps their code and their pay."
    )
    return form_page(request, form, save, "Rules", study, of_settings=True, intro=intro, verb="Save")
