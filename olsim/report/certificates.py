"""Risk certificates: each bound beside the risks that it is about, and bounds against n."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from olsim.report import text
from olsim.report.model import Axis, Chart, Dash, Section, Series, Style, Table, nth_style
from olsim.report.study import Study

Certificate = dict[str, Any]
MOST_SHOWN = 16
_LINES: tuple[tuple[str, str, Dash, Style], ...] = (
    ("bound", "bound", "solid", Style("learner0", "triangle-down")),
    ("test_risk", "test risk", "dash", Style("ink", "diamond")),
    ("empirical", "empirical risk", "dot", Style("faint", "circle")),
)


def bound_of(certificate: Certificate) -> float:
    return math.inf if certificate["bound"] is None else float(certificate["bound"])


def foremost(certificates: list[Certificate]) -> Certificate:
    """The one to quote. Picking the least is sound only among those that hold together."""
    best = [c for c in certificates if c.get("best")]
    if best:
        return min(best, key=bound_of) if all(c.get("together") for c in best) else best[0]
    first = certificates[0]
    alike = [c for c in certificates if _subject(c) == _subject(first)]
    return max((c for c in alike if c.get("repeat") == first.get("repeat")), key=lambda c: c["n"])


def _subject(certificate: Certificate) -> tuple[str, str, str]:
    learner, adversary = (certificate.get(role) or "" for role in ("learner", "adversary"))
    return label_of(certificate), learner, adversary


def selection(certificates: list[Certificate], most: int = MOST_SHOWN) -> list[Certificate]:
    """At most so many, with the foremost among them."""
    shown, first = text.spread(certificates, most), foremost(certificates)
    return shown if any(c is first for c in shown) else [first, *shown[1:]]


def label_of(certificate: Certificate) -> str:
    return str(certificate.get("label") or certificate["theorem"])


def confidence(certificate: Certificate) -> str:
    delta = certificate["delta"]
    return f"{100 * (1 - delta):.10g}%" if delta >= 1e-6 else f"1 - {delta:g}"


def certificate_sentence(certificate: Certificate) -> str:
    return (
        f"With confidence {confidence(certificate)}, the risk of {certificate['predictor']} is at "
        f"most {text.rounded_up(bound_of(certificate))} (loss: {certificate['loss']})"
        f"{', which says nothing' if certificate.get('vacuous') else ''}."
    )


def quotation(certificates: list[Certificate]) -> str:
    """The foremost certificate's sentence, and any reason to doubt it."""
    first = foremost(certificates)
    # A run saved by the first release may have one description for several predictors.
    alike = [c for c in certificates if c["predictor"] == first["predictor"]]
    places: dict[str, list[Any]] = {
        "against": [c.get("adversary") for c in (first, *alike)],
        "at": [text.settings(c.get("sweep") or {}) for c in (first, *alike)],
        "in repeat": [c.get("repeat") for c in (first, *alike)],
    }
    where = [f"{word} {seen[0]}" for word, seen in places.items() if seen[0] and len(set(seen)) > 1]
    sentence = certificate_sentence(first) + f" That is {', '.join(where)}." * bool(where)
    if copies := (first.get("details") or {}).get("possible_copies"):
        sentence += (
            f" Duplicates make up {copies:,} of the rows: if they are copies, it does not hold."
        )
    if doubted := sum(bool(c.get("contradicted")) for c in certificates):
        count = text.counted(doubted, "certificate")
        sentence += f" But the held-out rows contradict {count}, so rely on none."
    return sentence


def ordered(certificates: list[Certificate], most: int) -> list[Certificate]:
    """If they are too many, the foremost comes first, and then those from the most rows."""
    if len(certificates) <= most:
        return certificates
    first = foremost(certificates)
    return sorted(certificates, key=lambda c: (c is not first, -_size(c)))


def names_of(certificates: list[Certificate]) -> list[str]:
    """Each label, with whatever tells it from the others of that label."""
    facts = [
        {
            "learner": c.get("learner") if c.get("learner") not in label_of(c).split(": ") else "",
            "adversary": c.get("adversary"),
            "sweep": text.settings(c.get("sweep") or {}),
            "n": f"n = {c['n']:,}",
            "repeat": c.get("repeat") and f"repeat {c['repeat']}",
        }
        for c in certificates
    ]
    seen = defaultdict(set)
    for certificate, fact in zip(certificates, facts, strict=True):
        for key, value in fact.items():
            seen[label_of(certificate), key].add(value)
    return [
        ", ".join(
            [label_of(c), *(v for k, v in fact.items() if v and len(seen[label_of(c), k]) > 1)]
        )
        for c, fact in zip(certificates, facts, strict=True)
    ]


def certificates_table(certificates: list[Certificate]) -> Table:
    rows = [
        [
            name,
            text.UpperBound(bound_of(c)),
            c["empirical"],
            c["test_risk"],
            c["n"],
            c["delta"],
            c["loss"],
            next((remark for remark in ("contradicted", "vacuous") if c.get(remark)), ""),
        ]
        for name, c in zip(names_of(certificates), certificates, strict=True)
    ]
    caption = "Bounds are rounded up."
    if any(c["test_risk"] is not None for c in certificates):
        caption += " The test risk is measured on held-out rows, and is no part of the statement."
    if any(c.get("contradicted") for c in certificates):
        caption += " A test risk far above its bound shows that an assumption fails."
    elif len(certificates) > 1 and all(c.get("together") for c in certificates):
        caption += " These hold together, so the best may be picked."
    elif len(certificates) > 1:
        caption += " Each holds on its own: the least of them is not certified at that delta."
    columns = ["Certificate", "Bound", "Empirical", "Test risk", "n", "Delta", "Loss", "Remark"]
    best = frozenset((i, 1) for i, c in enumerate(certificates) if c.get("best"))
    return Table("certificates", "Bounds", columns, rows, caption, best).without_empty_columns()


def certificate_section(study: Study) -> Section:
    certificates = study.info["certificates"]
    if not certificates:
        return Section("Certificates")
    galleries = [[_terms_chart(selection(certificates))], _against_n(certificates)]
    note = f"Terms and assumptions are shown for {MOST_SHOWN} of the {len(certificates):,}."
    notes = [note] * (len(certificates) > MOST_SHOWN)
    return Section("Certificates", galleries, [certificates_table(certificates)], notes)


def _terms_chart(certificates: list[Certificate]) -> Chart:
    places = np.arange(len(certificates), dtype=float)
    names = names_of(certificates)
    if len({c["loss"] for c in certificates}) > 1:
        names = [f"{name} ({c['loss']})" for name, c in zip(names, certificates, strict=True)]
    parts = [_parts(certificate) for certificate in certificates]
    series = [
        Series(
            name,
            np.array([part.get(name, 0.0) for part in parts]),
            places,
            nth_style(i, "part").colour,
            mark="bar",
        )
        for i, name in enumerate(dict.fromkeys(name for part in parts for name in part))
    ]
    marks = {"bound": "triangle-left", "empirical": "circle", "test_risk": "diamond"}
    for key, symbol in marks.items():
        values = np.array([c[key] for c in certificates], dtype=float)
        if not np.isnan(values).all():
            name = "empirical risk" if key == "empirical" else text.name_of(key)
            hollow = key == "empirical"
            series.append(Series(name, values, places, "ink", symbol, "points", hollow=hollow))
    return Chart(
        "certificate-terms",
        "What each bound is made of",
        Axis("Risk", from_zero=True),
        Axis(ticks=names, limits=(len(places) - 0.5, -0.5)),
        series,
        "The terms of a bar add up to its bound."
        + " An infinite bound has no bar." * ({} in parts),
    )


def _parts(certificate: Certificate) -> dict[str, float]:
    if certificate["bound"] is None:
        return {}
    empirical = certificate["empirical"]
    plain = {"empirical": empirical, "the rest of the bound": certificate["bound"] - empirical}
    terms = certificate.get("terms") or plain
    return {f"term: {name}": value for name, value in terms.items()}


def _against_n(certificates: list[Certificate]) -> list[Chart]:
    """For each learner and setting, all its bounds in one chart, and then each in its own."""
    settings, sizing = defaultdict(list), _sizing_keys(certificates)
    for c in certificates:
        point = {key: value for key, value in (c.get("sweep") or {}).items() if key not in sizing}
        settings[c.get("adversary"), text.settings(point)].append(c)
    joint, single = [], []
    for (adversary, swept), group in settings.items():
        for learner in dict.fromkeys(c["learner"] for c in group if c.get("learner")) or [None]:
            labelled = defaultdict(list)
            for c in group:
                if c.get("learner") in (None, learner):
                    labelled[label_of(c)].append(c)
            # A size that differs only between repeats was the luck of the draw, not a choice.
            lines = {
                label: line
                for label, line in labelled.items()
                if len({(c.get("repeat"), _size(c)) for c in line})
                > len({c.get("repeat") for c in line})
            }
            who = f"{learner} against {adversary}" if learner and adversary else adversary
            whose = ", ".join(filter(None, (who, swept)))
            joint += [_size_chart(lines, whose)] if len(lines) > 1 else []
            single += [_size_chart({label: line}, whose) for label, line in lines.items()]
    joint = text.spread(joint, MOST_SHOWN)
    return joint + text.spread(single, MOST_SHOWN - len(joint))


def _size(certificate: Certificate) -> int:
    """All the rows that it took, with any that fitted its prior."""
    return int((certificate.get("details") or {}).get("sample_size") or certificate["n"])


def _sizing_keys(certificates: list[Certificate]) -> set[str]:
    """The swept keys, such as `rounds`, each of whose values has one size."""
    sizes = defaultdict(set)
    for c in certificates:
        for key, value in (c.get("sweep") or {}).items():
            sizes[key, repr(value)].add(_size(c))
    return {key for key, _ in sizes} - {key for (key, _), seen in sizes.items() if len(seen) > 1}


def _size_chart(lines: dict[str, list[Certificate]], whose: str) -> Chart:
    every = [c for line in lines.values() for c in line]
    losses, alone = {c["loss"] for c in every}, len(lines) == 1
    series, shared = [], False
    for place, (label, line) in enumerate(lines.items()):
        by_size = defaultdict(list)
        for c in line:
            by_size[_size(c)].append(c)
        sizes, style = sorted(by_size), nth_style(place)
        shared = shared or len(sizes) < len(line)
        owner = label + f" ({line[0]['loss']})" * (len(losses) > 1)
        for key, name, dash, plain in _LINES:
            y = np.array([np.array([c[key] for c in by_size[n]], float).mean() for n in sizes])
            if not np.isnan(y).all():
                name, look = (name, plain) if alone else (f"{name}: {owner}", style)
                risk = key != "bound" and not alone
                series.append(
                    Series(name, np.array(sizes), y, *look, "line", dash, thin=risk, hollow=risk)
                )
    notes = {
        "The losses differ: compare a bound only with risks in its own loss.": len(losses) > 1,
        "Here n counts all the rows taken, though a bound may leave some out.": any(
            _size(c) != c["n"] for c in every
        ),
        "Where several certificates share an n, the point is their mean.": shared,
    }
    sizes = sorted(map(_size, every))
    return Chart(
        "bound-against-n" if alone else "bounds-against-n",
        f"{next(iter(lines)) if alone else 'Bounds'} against n" + f" ({whose})" * bool(whose),
        Axis("Examples, n", log=sizes[-1] >= 10 * sizes[0], whole=True),
        Axis("Risk" if len(losses) > 1 else f"Risk ({every[0]['loss']})", from_zero=True),
        series,
        " ".join(note for note, applies in notes.items() if applies),
        scalable=True,
    )
