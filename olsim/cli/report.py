"""`olsim report`."""

import warnings
from pathlib import Path

import click

from olsim.cli import shared


@click.command()
@click.argument(
    "runs",
    nargs=-1,
    required=True,
    metavar="RUN...",
    type=click.Path(readable=False, path_type=Path),
)
@click.option(
    "--out",
    type=click.Path(readable=False, path_type=Path),
    metavar="DIR",
    help="The folder to write in. By default the run's own, or a new one under runs/ for several.",
)
@click.option(
    "--figures",
    multiple=True,
    type=click.Choice(["svg", "pdf", "png"], case_sensitive=False),
    help="Also write each chart to figures/. Repeat it for several formats.",
)
@click.option(
    "--tables",
    multiple=True,
    type=click.Choice(["csv", "md", "tex"], case_sensitive=False),
    help="Also write each table to tables/. Repeat it for several formats.",
)
@click.option("--log", is_flag=True, help="Give the figures log-log axes, where those suit.")
@click.option(
    "--plugin",
    "plugins",
    multiple=True,
    type=click.Path(readable=False, path_type=Path),
    metavar="FILE",
    help="Run this plugin file, for the charts of a game that is not installed.",
)
@shared.json_option
def report(
    runs: tuple[Path, ...],
    out: Path | None,
    figures: tuple[str, ...],
    tables: tuple[str, ...],
    log: bool,
    plugins: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Redraw a saved run, or compare several, and export figures and tables."""
    from olsim.report.contents import report_of
    from olsim.report.redraw import opened, write_report
    from olsim.report.renderers.terminal import summarise

    if log and not figures:
        raise click.UsageError("--log applies to --figures. The page has its own switch.")
    with shared.plugins_may_print(as_json):
        results, folder = opened(runs, out, plugins)
        with warnings.catch_warnings(record=True) as caught:
            contents = report_of(results)
            page, *exported = write_report(contents, folder, figures, tables, log)
    warned = list(dict.fromkeys(str(warning.message) for warning in caught))
    for message in contents.notices + warned[:3]:
        shared.complain(message, "notice")
    if as_json:
        files = {"report": str(page), "files": list(map(str, exported))}
        shared.print_json(results.as_json() | files)
    else:
        summarise(results, page, exported)
