"""`report.html`: one file that works offline."""

import base64
import dataclasses
import functools
import importlib.util
import json
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from olsim.report import certificates, text
from olsim.report.contents import Report, report_of
from olsim.report.model import COLOURS, HEAT
from olsim.report.study import Study
from olsim.storage.run import RunData

_ASSETS = Path(__file__).parent
_ONE_OF = {"experts": "expert", "hypotheses": "hypothesis", "points": "point", "words": "word"}
_MOST_TEXT = 100_000


def render(results: RunData) -> str:
    return page_of(report_of(results))


def page_of(report: Report) -> str:
    study = report.study
    shown = study.info["certificates"] and certificates.selection(study.info["certificates"])
    return template("page.html").render(
        report=report,
        info=study.info,
        facts=_facts(study),
        runs=[_origin(info) for info in study.info.get("runs", [study.info])],
        players=_players(study),
        statements=list(zip(certificates.names_of(shown), shown, strict=True)),
        style=(_ASSETS / "page.css").read_text(encoding="utf-8"),
        script=(_ASSETS / "page.js").read_text(encoding="utf-8"),
        plotly=_plotly() if report.charts else "",
        data=_data(report),
    )


@functools.cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": text.cell, "statement": certificates.certificate_sentence}
    return environment.get_template(name)


def _plotly() -> str:
    """Read as a file, since importing plotly would take longer than the rest of the page."""
    spec = importlib.util.find_spec("plotly")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("The report needs plotly: pip install plotly", name="plotly")
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_bytes().decode()


def _data(report: Report) -> str:
    """Arrays travel once each, as the bytes of their floats: exact, small and quick."""
    arrays: dict[bytes, int] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return {"array": arrays.setdefault(value.astype("<f8").tobytes(), len(arrays))}
        return vars(value) if dataclasses.is_dataclass(value) else value.item()

    charts = json.dumps(report.charts, default=plain, separators=(",", ":"))
    rest = {
        "arrays": [base64.b64encode(content).decode() for content in arrays],
        "colours": COLOURS,
        "heat": HEAT,
        "learners": list(report.study.styles.items()),
    }
    # With no "<" left, nothing in a name can end the script element.
    return f'{{"charts":{charts},{json.dumps(rest)[1:]}'.replace("<", "\\u003c")


def _facts(study: Study) -> list[str]:
    """The size of the run, in a few words each."""
    if not study.contests:
        return []
    facts = [f"{text.listed(contest.game['kind'] for contest in study.contests)} game"]
    game = study.contests[0].game
    for key, value in game.items():
        constant = value is not None and all(c.game.get(key) == value for c in study.contests)
        if constant and key in ("class", "loss", "domain", "dimension"):
            facts.append(f"{key} {value}")
        elif constant and key in _ONE_OF:
            facts.append(text.counted(value, _ONE_OF[key], key))
    for key in ("round", "repeat"):
        counts = [contest.info[f"{key}s"] for contest in study.contests]
        start = f"{min(counts):,} to " if min(counts) < max(counts) else ""
        facts.append(start + text.counted(max(counts), key))
    return facts


def _origin(info: dict[str, Any]) -> dict[str, Any]:
    seeds = [pairing["seed"] for pairing in info["pairings"]] or [info["scenario"].get("seed", 0)]
    resolved = json.dumps(info["scenario"], indent=2, ensure_ascii=False)
    return {
        "name": info.get("name", ""),
        "command": info.get("command"),
        "seeds": text.listed(map(str, seeds), 8),
        "versions": ", ".join(f"{k} {v}" for k, v in info.get("versions", {}).items()),
        "text": text.shortened(info.get("text") or "", _MOST_TEXT),
        "resolved": text.shortened(resolved, _MOST_TEXT),
    }


def _players(study: Study) -> list[tuple[str, str]]:
    players = (c.info[role] for c in study.contests for role in ("learner", "adversary"))
    return list(dict.fromkeys((p["name"], p["source"]) for p in players if p.get("source")))
