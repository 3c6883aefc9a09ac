"""The columns that a study's questionnaires add to the tables of participants."""

from collections import defaultdict

from models_engine.questions import Question
from studies.document import Role
from studies.models import Study
from studies.results.columns import PARTICIPANT_COLUMNS


class SurveyColumns:
    """The questionnaires' columns. A question that a later version rewords gets a column of its own."""

    def __init__(self, study: Study) -> None:
        self.meanings: dict[str, str] = {}
        self.questions: dict[str, list[Question]] = {}
        """The questions of each column. There are several where conditions word one differently."""
        self._columns: dict[tuple[int, str], str] = {}
        by_wording: dict[frozenset[Question], str] = {}
        for version in study.published_versions():
            named = defaultdict(list)
            for block, step in version.design.steps():
                if block.role is Role.SCALE:
                    self.meanings[f"{block.key}_score"] = (
                        f"Right answers in “{block.title}”, for finishers only"
                    )
                for question in step.questions if block.role is Role.SURVEY else ():
                    named[question.name].append(question.model_copy(update={"required": True}))
            for name, questions in named.items():
                column = _unreserved(name)
                fresh = f"{column}.v{version.number}" if column in self.questions else column
                column = self._columns[version.pk, name] = by_wording.setdefault(frozenset(questions), fresh)
                self.questions[column] = list(dict.fromkeys(questions))
                self.meanings[column] = " / ".join(dict.fromkeys(question.prompt for question in questions))

    def of(self, version_id: int, question: Question) -> str:
        return self._columns.get((version_id, question.name), "")


def _unreserved(name: str) -> str:
    if name.endswith("_score"):
        return f"survey_{name}_answer"
    return f"survey_{name}" if name in PARTICIPANT_COLUMNS or name.startswith("survey_") else name
