"""How people arrive from a recruiting platform, and how they go back to it."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import quote, urlsplit

from django.utils.translation import gettext_noop
from pydantic import AfterValidator, Field

from models_engine.errors import InputError
from models_engine.questions import Value

EXITS = {
    "complete": "Finished",
    "no_consent": "Declined consent",
    "failed_quiz": "Failed the quiz",
    "failed_attention": "Failed the attention checks",
    "unsuitable_device": "Screen too small",
    "study_full": "Study full",
    "ineligible": "Took a barred study",
    "withdrawn": "Withdrew",
}
MTURK_PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
PLATFORM_STUDY_FIELDS = ("STUDY_ID", "projectId")
"""The parameters that say which of the platform's studies, such as a pilot, a link came from."""
SUBMISSION_FIELDS = ("SESSION_ID", "assignmentId")

# Narrow enough that an id is never a formula, or two cells of a payment file.
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@+-]{0,199}")
_PLACEHOLDER = re.compile(r"[{}%$<>\[\]]")
_ORIGIN = re.compile(r"https?://[a-z0-9][a-z0-9.-]*(:\d{1,5})?")


class Recruiter(NamedTuple):
    name: str
    summary: str
    id_parameter: str = ""
    """The link's parameter that holds the person's id. It is empty if people arrive with no id."""
    kept: tuple[str, ...] = ()
    """The link's parameters that are stored beside the id. None of them ever identifies a person."""
    placeholders: Mapping[str, str] = {}
    """What the researcher's link must hold, for the platform to fill in."""
    exit_url: str = ""
    needs_code: bool = False
    needs_url: bool = False


RECRUITERS = {
    "open": Recruiter(
        "Open link",
        "Anyone with the link can take part, and gets a code at the end. "
        "Leave the code for Finished empty if you will pay from the ledger, which goes by each person’s own.",
    ),
    "prolific": Recruiter(
        "Prolific",
        "Enter the completion codes that you made in Prolific. People are sent back there with them.",
        "PROLIFIC_PID",
        ("STUDY_ID", "SESSION_ID"),
        {name: "{{%" + name + "%}}" for name in ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")},
        "https://app.prolific.com/submissions/complete?cc={code}",
        needs_code=True,
    ),
    "mturk": Recruiter(
        "MTurk-style",
        "The platform adds workerId and assignmentId to the link. People get a code, or submit from its frame.",
        "workerId",
        ("assignmentId", "hitId", "turkSubmitTo"),
    ),
    "connect": Recruiter(
        "CloudResearch Connect",
        "Connect adds participantId to the link. Enter the code or the redirect that it gives for each outcome.",
        "participantId",
        ("assignmentId", "projectId"),
    ),
    "sona": Recruiter(
        "SONA",
        "Paste SONA’s client-side completion URL as the address for Finished. It grants the credit.",
        "survey_code",
        placeholders={"survey_code": "%SURVEY_CODE%"},
        needs_url=True,
    ),
}


def platform_study(fields: Mapping[str, str]) -> str:
    return next((fields[name] for name in PLATFORM_STUDY_FIELDS if name in fields), "")


def submission_id(fields: Mapping[str, str]) -> str:
    return next((fields[name] for name in SUBMISSION_FIELDS if name in fields), "")


def is_another_submission(first: Mapping[str, str], second: Mapping[str, str]) -> bool:
    """Return whether the values of two links name different submissions, tasks or studies of the platform."""
    names = {*SUBMISSION_FIELDS, *PLATFORM_STUDY_FIELDS, "hitId"}.intersection(first, second)
    return any(first[name].casefold() != second[name].casefold() for name in names)


def approval_id(recruiter: str, fields: Mapping[str, str]) -> str:
    """Return the assignment's id where the platform approves by that, and is not content with the person's."""
    assignment = fields.get("assignmentId", "")
    return assignment if recruiter == "mturk" and _ID.fullmatch(assignment) else ""


def _web_address(url: str) -> str:
    """Check an exit's address, and return it with {id} in place of the XXXX that SONA shows."""
    url = re.sub(r"(?<=survey_code=)(X+|%SURVEY_CODE%|)(?=&|$)", "{id}", url)
    if url and (urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname):
        raise ValueError("an address must start with https://")
    if re.search(r"[{}\s]", url.replace("{code}", "").replace("{id}", "")):
        raise ValueError("an address may hold {code} and {id}, but no other braces and no spaces")
    return url


def _origin(text: str) -> str:
    origin = text.lower().rstrip("/")
    if not _ORIGIN.fullmatch(origin):
        raise ValueError(f"write an origin as https://HOST with no path, unlike {text}")
    return origin


Address = Annotated[str, Field(max_length=1000), AfterValidator(_web_address)]
Origins = Annotated[tuple[Annotated[str, AfterValidator(_origin)], ...], Field(max_length=20)]


class Exit(Value):
    code: str = Field("", pattern=r"^([A-Za-z0-9][A-Za-z0-9_-]*)?$", max_length=50)
    url: Address = ""


class Recruiting(Value):
    """A study's recruiting settings. Codes and addresses grant pay or credit, so they are secrets."""

    format_version: Literal[1] = 1
    recruiter: str = "open"
    id_parameter: str = Field("", pattern=r"^[A-Za-z0-9_-]*$", max_length=50)
    """The link's parameter for the id, if it is not the recruiter's usual one."""
    exit_url: Address = ""
    """The address for every outcome that has a code and no address of its own."""
    exits: dict[str, Exit] = {}
    origins: Origins = ()
    """Sites that may frame the study."""
    submit_origins: Origins = ()

    @property
    def form_takers(self) -> tuple[str, ...]:
        return self.submit_origins or self.origins

    @property
    def platform(self) -> Recruiter:
        return RECRUITERS[self.recruiter]

    @property
    def id_name(self) -> str:
        return self.platform.id_parameter and (self.id_parameter or self.platform.id_parameter)

    def check_finishers_can_be_paid(self) -> None:
        finished = self.exits.get("complete", Exit())
        if self.platform.needs_code and not finished.code:
            raise InputError(f"{self.platform.name} needs its completion code for Finished.")
        if self.platform.needs_url and "{id}" not in finished.url:
            raise InputError(
                f"{self.platform.name} needs its address for Finished, ending in survey_code=XXXX."
            )
        for outcome, way_out in self.exits.items():
            if "{code}" in way_out.url and not way_out.code and outcome != "complete":
                raise InputError(f"The address for “{EXITS[outcome]}” holds {{code}}, but it has no code.")

    def link(self, base: str) -> str:
        renamed = {self.platform.id_parameter: self.id_name}
        query = "&".join(
            f"{renamed.get(name, name)}={text}" for name, text in self.platform.placeholders.items()
        )
        return f"{base}?{query}" if query else base

    def read_link(self, parameters: Mapping[str, str], say: Callable[..., str]) -> tuple[str, dict[str, str]]:
        """Return the person's id and the link's kept values. `say` puts a refusal in the study's language."""
        if not self.id_name:
            return "", {}
        platform_id, fault = parameters.get(self.id_name, "").strip(), ""
        if not platform_id:
            fault = gettext_noop(
                "This link lacks your {id}. Please open the study from the site where you found it."
            )
        elif _PLACEHOLDER.search(platform_id) or platform_id in self.platform.placeholders:
            fault = gettext_noop(
                "This link holds a placeholder where your {id} should be. Please open the study "
                "from the site where you found it, and tell the researcher if this happens again."
            )
        elif not _ID.fullmatch(platform_id):
            fault = gettext_noop("The {id} in this link is not valid. Please check that it is whole.")
        if fault:
            raise InputError(say(fault, id=self.id_name))
        return platform_id, {name: parameters[name] for name in self.platform.kept if parameters.get(name)}

    def code_for(self, outcome: str) -> str:
        return self.exits.get(outcome, Exit()).code

    def way_back(
        self, outcome: str, code: str, platform_id: str, fields: Mapping[str, str]
    ) -> dict[str, Any] | None:
        """Return the `url` that leads back to the platform, with any `form` to post to it, or None."""
        target = fields.get("turkSubmitTo", "").lower().rstrip("/")
        if target in self.form_takers and code and "assignmentId" in fields:
            form = {"assignmentId": fields["assignmentId"], "code": code}
            return {"url": f"{target}/mturk/externalSubmit", "form": form}
        url = self.exits.get(outcome, Exit()).url or (code and self.exit_url)
        url = url.replace("{code}", quote(code, safe="")).replace("{id}", quote(platform_id, safe=""))
        return {"url": url, "form": None} if url else None
