"""A methods section with the study's own numbers, and the works that it should cite."""

from collections.abc import Sequence

from models_engine.scoring import Report
from models_engine.scoring.presentation.methods import methods
from studies.results.cohort import Cohort
from studies.results.dataset.sample import sample_sentences
from studies.results.dataset.summaries import Person
from studies.results.participants import participants_table

REFERENCES = {
    "Baker, C. L., Jara-Ettinger, J., Saxe, R., & Tenenbaum, J. B. (2017). Rational quantitative attribution of "
    "beliefs, desires and percepts in human mentalizing. Nature Human Behaviour, 1(4).": {
        "btom",
        "food-trucks",
    },
    "Baker, C. L., Saxe, R., & Tenenbaum, J. B. (2009). Action understanding as inverse planning. Cognition, 113(3), "
    "329–349.": {"bayesian", "btom"},
    "Devlin, J., Chang, M.-W., Lee, K., & Toutanova, K. (2018). BERT: Pre-training of deep bidirectional transformers "
    "for language understanding. arXiv:1810.04805.": {"bert", "gru", "team-gru", "split-gru"},
    "Li, H., Le, L., Chis, M., Zheng, K., Hughes, D., Lewis, M., & Sycara, K. (2021). Sequential theory of mind "
    "modeling in team search and rescue tasks.": {
        "bert",
        "gru",
        "team-gru",
        "split-gru",
        "usar-team",
        "usar-individual",
        "utterances",
    },
    "Nguyen, T. N., & Gonzalez, C. (2021). Theory of mind from observation in cognitive models and humans. Topics in "
    "Cognitive Science. doi:10.1111/tops.12553.": {
        "ibl",
        "ibl-paper",
        "gridworld",
        "false-belief",
    },
    "Rabinowitz, N., Perbet, F., Song, F., Zhang, C., Eslami, S. A., & Botvinick, M. (2018). Machine theory of mind. "
    "International Conference on Machine Learning, 4218–4227.": {"tomnet"},
}
"""The works to cite, each with the models and the presets that come from it."""


def references(cohort: Cohort, report: Report) -> list[str]:
    used = {cohort.study.preset, *(run.model for run in report.provenance.runs.values())}
    return [reference for reference, sources in REFERENCES.items() if used & sources]


def analysed_people(cohort: Cohort) -> list[Person]:
    table = participants_table(cohort)
    counted = set(cohort.counted().values_list("pseudonym", flat=True))
    people = (dict(zip(table.columns, row, strict=True)) for row in table.rows)
    return [person for person in people if person["participant"] in counted]


def methods_paragraphs(
    cohort: Cohort, report: Report, people: Sequence[Person], *, survey_answers: bool = False
) -> list[str]:
    """Return a paragraph on the participants and one on the analysis, as plain text."""
    taken = {person["version"] for person in people}
    versions = {number: cited for number, cited in report.provenance.versions.items() if number in taken}
    of_these = report.model_copy(
        update={"provenance": report.provenance.model_copy(update={"versions": versions})}
    )
    return [
        " ".join(sample_sentences(cohort, people, survey_answers=survey_answers)),
        # The first paragraph of a real sample accounts for everyone, with those who are in no table.
        " ".join(methods(of_these, with_those_left_out=bool(cohort.label))),
    ]
