"""A study's fits and power plans."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from django import forms
from django.http import Http404, HttpRequest, HttpResponse

from models_engine.errors import InputError
from models_engine.fitting import summary as fit_summary
from models_engine.fitting.result import FitOptions
from models_engine.planning import summary as power_summary
from models_engine.planning.result import PowerOptions
from models_engine.scoring.scales import SCALES
from studies.admin.downloads import figure_response, file_response
from studies.admin.owned import FORM, GET, Route, admin_url, form_page, posted, render_page
from studies.admin.parameter_form import PREFIX, ParameterForm
from studies.admin.study.results import cohort_of
from studies.design.drafts import draft_of
from studies.document import Role
from studies.models import Job, Pool, StoredFit, Study
from studies.results import fitting, planning
from studies.results.cohort import Cohort
from studies.results.exports import file_prefix


class PowerForm(ParameterForm):
    def __init__(self, study: Study, *args: Any) -> None:
        super().__init__(PowerOptions, *args)
        design, labels = draft_of(study), planning.contenders(study)
        effects = {
            json.dumps([factor, levels]): f"The effect of {factor}: {' against '.join(levels)}"
            for factor, levels in planning.effects_of(study.draft_id)
        }
        if not (labels or effects):
            raise InputError(
                "There is nothing to plan yet. Add two models or upload their predictions, or ask a question in "
                "two conditions or at two levels of a factor."
            )
        aims = {"": "Which of two models is closer to people"} if labels else {}
        self.fields["effect"] = forms.ChoiceField(
            label="What the study is to show",
            required=False,
            choices=aims | effects,
            initial="" if len(labels) > 1 else next(iter(effects), ""),
        )
        if labels:
            choices, pair = [(label, label) for label in labels], planning.usual_pair(study, labels)
            self.fields["first"] = forms.ChoiceField(label="First model", choices=choices, initial=pair[0])
            self.fields["second"] = forms.ChoiceField(
                label="Second model",
                choices=choices,
                initial=pair[1],
                help_text="The same one twice gives the rate of false winners.",
            )
        blocks = [(key, key) for key in planning.task_blocks(design)]
        self.fields[PREFIX + "block"] = forms.ChoiceField(
            label="Block", required=False, choices=[("", "The last that can be planned"), *blocks]
        )
        asked = (question for _, step in design.steps(Role.TASK) for question in step.questions)
        keys = {question.key: question.key for question in asked if question.format.scored_as in SCALES}
        self.fields[PREFIX + "question"] = forms.ChoiceField(
            label="Question",
            required=False,
            choices={"": "All the choices, or else the first question"} | keys,
        )
        self.order_fields(["effect", "first", "second"])

    @property
    def aim(self) -> planning.Aim:
        if chosen := self.cleaned_data["effect"]:
            factor, levels = json.loads(chosen)
            return planning.Aim(factor=factor, levels=levels)
        if "first" not in self.fields:
            raise InputError("Choose the effect that the study is to show.")
        return planning.Aim([self.cleaned_data["first"], self.cleaned_data["second"]])


def new_plan(request: HttpRequest, study: Study) -> HttpResponse:
    form = PowerForm(study, *posted(request))

    def start() -> str:
        plan = planning.start_plan(study, form.aim, PowerOptions.read(form.parameters))
        return f"{admin_url(study, 'power')}?plan={plan.pk}"

    intro = (
        "Simulates the draft many times, and counts how often the report would name the right model, or find the "
        "effect. If the study has real or imported answers, the simulated people are as noisy as those."
    )
    return form_page(request, form, start, "Compute power", study, intro=intro, verb="Compute")


def power(request: HttpRequest, study: Study) -> HttpResponse:
    plans = list(study.power_plans.select_related("job").defer("document"))
    asked = request.GET.get("plan")
    plan = next((plan for plan in plans if asked in (None, str(plan.pk))), None)
    shown: dict[str, Any] = {}
    if plan and plan.document:
        from models_engine.planning.figures import figures_of

        result, pay = planning.read_power(plan), planning.pay_of(study)
        document, figures = power_summary.as_json(result, pay), figures_of(result)
        if "file" in request.GET:
            return _file(request.GET["file"], result, document, figures, study.slug)
        shown = {
            "findings": document["findings"],
            "tables": power_summary.tables(result, pay),
            "figures": list(figures),
            "spread": result.options.spread if result.by_trial else None,
            "file_url": f"?plan={plan.pk}&file=",
        }
    elif "file" in request.GET:
        raise Http404
    elif asked and not plan:
        raise InputError("That analysis is no longer kept. Press Compute power to make it again.")
    job = plan.job if plan and not plan.document else None
    return render_page(request, "study_power", "Power", study, plan=plan, plans=plans, job=job, **shown)


def new_fit(request: HttpRequest, study: Study) -> HttpResponse:
    cohort, form = cohort_of(request, study), ParameterForm(FitOptions, *posted(request))

    def start() -> str:
        fitting.queue_fit(cohort, FitOptions.read(form.parameters))
        return admin_url(study, "fit") + _query(cohort)

    intro = (
        "Estimates the parameters of the study’s models from those who finished and are not excluded, and scores "
        "them on trials that they were not fitted to. It takes a few minutes."
    )
    title = f"Fit the models to {cohort.label} participants" if cohort.label else "Fit the models"
    return form_page(request, form, start, title, study, intro=intro, verb="Fit")


def fit(request: HttpRequest, study: Study) -> HttpResponse:
    cohort = cohort_of(request, study)
    stored, job = fitting.stored_fit(cohort), fitting.latest_job(cohort)
    shown: dict[str, Any] = {}
    if stored:
        from models_engine.fitting.figures import figures_of

        result = fitting.read_fit(stored)
        document = fit_summary.as_json(result)
        if "file" in request.GET:
            if request.GET.get("fit", str(stored.pk)) != str(stored.pk):
                raise InputError(
                    "The models have been fitted again since that page was shown. Open the fit again."
                )
            return _file(request.GET["file"], result, document, figures_of(result), file_prefix(cohort))
        shown = {
            "findings": document["findings"],
            "tables": fit_summary.tables(result),
            "figures": list(figures_of(result)),
            "file_url": f"?{cohort.label}&fit={stored.pk}&file="
            if cohort.label
            else f"?fit={stored.pk}&file=",
            "is_current": fitting.is_current(stored),
        }
    elif "file" in request.GET:
        raise Http404
    source = f", from {study.imported['source']}" if cohort.imported else ""
    return render_page(
        request,
        "study_fit",
        f"Fit to {cohort.label} participants{source}" if cohort.label else "Fit",
        study,
        stored=stored,
        query=_query(cohort),
        job=job if job and job.status != Job.Status.DONE else None,
        **shown,
    )


PAGES: tuple[Route, ...] = (
    ("power", "power/", power, GET),
    ("new_plan", "power/new/", new_plan, FORM),
    ("fit", "fit/", fit, GET),
    ("new_fit", "fit/new/", new_fit, FORM),
)


def context(study: Study) -> dict[str, Any]:
    design = draft_of(study) if study.draft_id else None
    plan = study.power_plans.exclude(document="").first()
    return {
        "planning": {
            "can_plan": bool(design and planning.can_plan(study, design)),
            "can_fit": bool(fitting.runs_to_fit(study)),
            "notes": design.notes if design else (),
            "plan": plan,
            "finding": plan and power_summary.findings(planning.read_power(plan), planning.pay_of(study))[0],
            "fits": [
                (stored, Cohort(study, Pool(stored.pool)), fitting.is_current(stored))
                for stored in StoredFit.in_use.filter(study=study).defer("document").order_by("pool")
            ],
        }
    }


def _query(cohort: Cohort) -> str:
    return f"?{cohort.label}" if cohort.label else ""


def _file(
    name: str, result: Any, document: dict[str, Any], figures: Mapping[str, Callable[[Any], Any]], prefix: str
) -> HttpResponse:
    if name == "result.json":
        return file_response(json.dumps(document, indent=2).encode(), f"{prefix}-{name}")
    draw = figures.get(name.rpartition(".")[0])
    if draw is None:
        raise Http404
    return figure_response(lambda: draw(result), f"{prefix}-{name}")
