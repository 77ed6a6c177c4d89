"""The colours that charts name."""

# Each colour on a light page and on a dark one. Learners take Okabe and Ito's hues, which
# colour-blind readers tell apart; whatever else needs many colours takes Tol's paler ones.
_LEARNERS = (
    ("#0072b2", "#4aa8e8"),
    ("#d55e00", "#ff8a3d"),
    ("#009e73", "#2fcf9f"),
    ("#c2659a", "#eb9cc8"),
    ("#d99500", "#f2cc4b"),
    ("#45a7dd", "#a5dcfa"),
    ("#4b2e83", "#a690f0"),
    ("#6b5b3e", "#c2b08c"),
)
_PARTS = (
    *("#77aadd", "#ee8866", "#44bb99", "#ddcc77", "#aa4499"),
    *("#99ddff", "#999933", "#ffaabb", "#5a4fb0", "#bbcc33"),
)
COLOURS = {
    **{f"learner{i}": pair for i, pair in enumerate(_LEARNERS)},
    **{f"part{i}": (colour, colour) for i, colour in enumerate(_PARTS)},
    "ink": ("#2b3440", "#d5dbe3"),
    "faint": ("#b4bcc7", "#5b6675"),
}
HEAT = ("#fdf6d8", "#b5e0b6", "#4fb6c2", "#2672b2", "#172869")
