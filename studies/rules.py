"""A study's rules for ending a visit early, and for excluding a finished one."""

from typing import Literal, Self

from pydantic import Field, model_validator

from models_engine.questions import Value


class Rules(Value):
    """The rules that a researcher can set. Every rule is off until it is set."""

    end_at_failed_checks: int | None = Field(
        None,
        ge=1,
        le=100,
        title="End the visit at this many failed attention checks",
        description="The person leaves by the exit for failed attention, without finishing.",
    )
    failed_checks: int | None = Field(
        None, ge=1, le=100, title="Exclude at this many failed attention checks"
    )
    min_minutes: float | None = Field(None, gt=0, le=1000, title="Exclude if finished in fewer minutes than")
    max_minutes: float | None = Field(
        None, gt=0, le=100_000, title="Exclude if finished in more minutes than"
    )
    min_median_rt_ms: int | None = Field(
        None, ge=1, le=1_000_000, title="Exclude if the median response time (ms) is under"
    )
    focus_lost: int | None = Field(None, ge=1, le=10_000, title="Exclude after leaving the page this often")
    pasted: bool = Field(False, title="Exclude if text was pasted")
    automated: bool = Field(False, title="Exclude if the browser says that it is automated")

    @model_validator(mode="after")
    def _someone_can_pass(self) -> Self:
        if self.min_minutes and self.max_minutes and self.min_minutes >= self.max_minutes:
            raise ValueError("the most minutes must be above the fewest, or everyone is excluded")
        return self


class StoredRules(Rules):
    format_version: Literal[1] = 1
