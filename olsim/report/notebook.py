"""A run as a notebook shows it: small, and with no script, so that it survives being shared."""

import base64

from olsim.report.contents import report_of
from olsim.report.figures import file_of
from olsim.report.page import template
from olsim.storage.run import RunData

_TABLES = ("failures", "scores", "guarantees", "certificates")


def fragment(results: RunData) -> str:
    report = report_of(results)
    chart = next(iter(report.charts), None)
    return template("notebook.html").render(
        title=results.info["title"],
        answer=report.answer,
        chart=chart,
        picture=chart and base64.b64encode(file_of(chart, "png")).decode(),
        tables=[table for table in report.tables if table.id in _TABLES],
    )
