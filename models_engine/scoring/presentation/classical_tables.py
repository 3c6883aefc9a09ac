"""The tables of classical tests and questionnaires."""

from models_engine.scoring.presentation.table import NOTHING, Cell, Table
from models_engine.scoring.presentation.wording import number, p_value, spaced
from models_engine.scoring.results import GroupReport, Results, Test


def anovas(group: GroupReport) -> Table:
    header = ["Factor", "Participants", "F", "p", "p, Greenhouse–Geisser"]
    table = Table("Repeated-measures ANOVA of people's accuracy", header)
    for breakdown in group.factors:
        if test := breakdown.anova:
            df = "df {}, {}".format(*test.df) if test.df else ""
            table.add(spaced(breakdown.factor), *_outcome(table, test, df), _p(test.p_corrected))
    return table


def paired_t_tests(group: GroupReport) -> Table:
    header = ["Levels", "Difference", "Participants", "t", "p", "p, Bonferroni"]
    table = Table("Paired t tests of people's accuracy", header)
    for breakdown in group.factors:
        for test in breakdown.paired_t:
            name = Cell(f"{test.first} − {test.second}", spaced(breakdown.factor))
            table.add(name, test.difference, *_outcome(table, test), _p(test.p_bonferroni))
    return table


def signed_ranks(group: GroupReport) -> Table:
    models = list(group.wilcoxon)
    caption = "Wilcoxon signed-rank tests of each person's accuracy against the model's expected accuracy"
    table = Table(caption, ["Items", *models])

    def cell(test: Test | None) -> Cell:
        if test is None or test.p is None:
            return Cell(NOTHING, mark=table.mark(test.reason if test else "no prediction with a truth"))
        relation = "" if test.p < 0.001 else "= "
        return Cell(
            f"p {relation}{p_value(test.p)}", f"W = {test.statistic:,.10g}, n = {test.participants:,}"
        )

    if models:
        table.add("All", *(cell(group.wilcoxon[model]) for model in models))
        for breakdown in group.factors:
            for level in breakdown.levels:
                name = Cell(level.level, spaced(breakdown.factor))
                table.add(name, *(cell(level.wilcoxon.get(model)) for model in models))
    return table


def correlations(group: GroupReport) -> Table:
    table = Table(
        "Kendall's tau of accuracy with each questionnaire", ["Questionnaire", "Participants", "Tau", "p"]
    )
    for test in group.correlations:
        table.add(spaced(test.scale), f"{test.participants:,}", test.tau, _p(test.p))
    return table


def scales(results: Results) -> Table:
    header = ["Questionnaire", "Participants", "Out of", "Mean", "SD", "Angular error (°)"]
    table = Table("One point for each right answer", header)
    for scale in results.scales:
        sd = NOTHING if scale.sd is None else number(scale.sd)
        table.add(
            spaced(scale.name),
            f"{scale.mean.participants:,}",
            str(scale.questions),
            scale.mean,
            sd,
            scale.error_deg,
        )
    return table


def _outcome(table: Table, test: Test, detail: str = "") -> list[Cell | str]:
    statistic = NOTHING if test.statistic is None else number(test.statistic)
    return [f"{test.participants:,}", Cell(statistic, detail, table.mark(test.reason)), _p(test.p)]


def _p(p: float | None) -> str:
    return NOTHING if p is None else p_value(p)
