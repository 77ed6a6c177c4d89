"""Which charts and tables a run's report has, and in what order."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from olsim.report import hypotheses, standings, text, weights
from olsim.report.answer import Answer, answer_of
from olsim.report.certificates import certificate_section
from olsim.report.claims import claims_in, claims_table
from olsim.report.curves import MOST_CHARTS, chart_panels, curve_galleries
from olsim.report.model import Chart, Section, Table
from olsim.report.outlook import outlook_tables
from olsim.report.sources import data_section
from olsim.report.study import Study
from olsim.report.sweeps import sweep_galleries
from olsim.report.transcript import transcript_rows
from olsim.storage.run import RunData

_MOST_EXAMPLES, _LONGEST_TRANSCRIPT = 20, 200


@dataclass(frozen=True)
class Report:
    study: Study
    answer: Answer
    sections: list[Section]

    @property
    def charts(self) -> list[Chart]:
        return [chart for s in self.sections for gallery in s.galleries for chart in gallery]

    @property
    def tables(self) -> list[Table]:
        return [table for section in self.sections for table in section.tables]


def report_of(results: RunData) -> Report:
    study = Study(results)
    claims = claims_in(study)
    scores = [
        *standings.cross_tables(study),
        standings.scores_table(study),
        *standings.paired_tables(study),
        *outlook_tables(study),
    ]
    settings = len(chart_panels(study))
    left_out = f"{MOST_CHARTS} of the {settings:,} settings are drawn. The saved run has them all."
    sections = [
        Section("Failures", tables=list(standings.failure_tables(study))),
        Section("Sweep", sweep_galleries(study)),
        Section("Curves", curve_galleries(study), notes=[left_out] * (settings > MOST_CHARTS)),
        Section("Scores", tables=scores),
        Section("Guarantees", tables=[claims_table(claims)]),
        certificate_section(study),
        Section("Play", _play_galleries(study)),
        Section("Transcripts", tables=list(_transcripts(study))),
        data_section(study.info),
    ]
    return Report(study, answer_of(study, claims), _tidied(sections))


def _play_galleries(study: Study) -> list[list[Chart]]:
    """What happened inside the first finished repeat of each contest."""
    contests = text.spread(study.played, _MOST_EXAMPLES)
    panels = text.spread(chart_panels(study), _MOST_EXAMPLES // 2)
    spaces = [chart for panel in panels for chart in hypotheses.version_space_charts(study, panel)]
    makers = (
        hypotheses.tree_charts,
        weights.boundary_charts,
        weights.iterate_charts,
        weights.weight_charts,
    )
    trees, boundaries, iterates, by_round = (
        [chart for contest in contests for chart in make(study, contest)] for make in makers
    )
    return [spaces, trees, boundaries + iterates, by_round]


def _transcripts(study: Study) -> Iterator[Table]:
    """Of matches short enough to read, with more to them than their totals."""
    if not any(study.decisions.is_scalar(name) for name in study.decisions.names[2:]):
        return
    short = [c for c in study.played if c.done[0]["rounds"] <= _LONGEST_TRANSCRIPT]
    for contest in text.spread(short, _MOST_EXAMPLES):
        if rows := transcript_rows(study.results, contest.done[0]["match"]):
            columns = [text.capital(study.name_of(name)) for name in rows[0]]
            cells = [list(row.values()) for row in rows]
            yield Table("transcript", contest.title, columns, cells, contest.example.strip())


def _tidied(sections: list[Section]) -> list[Section]:
    """Without whatever is empty, and with a number on each id that came before."""
    # An id names a file. Windows reserves these, and like macOS ignores the case of letters.
    seen = Counter(["aux", "con", "nul", "prn"])

    def fresh(name: str) -> str:
        name = "".join(c if c.isascii() and c.isalnum() else "-" for c in name)[:80]
        count = seen[name.lower()] = seen[name.lower()] + 1
        return name if count == 1 else f"{name}-{count}"

    tidy = []
    for section in sections:
        galleries = [
            [dataclasses.replace(chart, id=fresh(chart.id)) for chart in gallery]
            for gallery in section.galleries
            if gallery
        ]
        tables = [dataclasses.replace(t, id=fresh(t.id)) for t in section.tables if t.rows]
        if galleries or tables:
            tidy.append(dataclasses.replace(section, galleries=galleries, tables=tables))
    return tidy
