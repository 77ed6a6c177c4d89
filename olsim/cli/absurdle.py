"""`olsim absurdle`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from olsim.games.guessing.roles import GuessingAdversary, GuessingGame

_COLOURS = {"G": "green", "Y": "yellow", "-": None}
_MOST_GUESSES = 1_000_000


@click.command()
@click.option(
    "--words",
    type=click.Path(readable=False, path_type=Path),
    metavar="FILE",
    help="A list with a word on each line. By default, a short English one.",
)
@click.option("--length", type=int, help="Keep only the words with so many letters.")
@click.option("--encoding", metavar="NAME", help="The list's encoding, if it is not Unicode.")
@click.option(
    "--adversary",
    default="absurdle",
    show_default=True,
    metavar="KIND",
    help="Who replies: any adversary of the guessing game.",
)
def absurdle(words: Path | None, length: int | None, encoding: str | None, adversary: str) -> None:
    """Guess a word yourself, against an adversary that need not fix one.

    Any letters of the right length are a guess. Type ? to see the words that are left, and end the
    input (Ctrl-D) to give up.
    """
    import secrets

    from olsim.cli.shared import complain
    from olsim.core.copies import fresh
    from olsim.games.guessing.rules import GuessingRules
    from olsim.registry.catalogue import Catalogue
    from olsim.scenario import Document
    from olsim.scenario.builder import Builder

    rules = GuessingRules(words=words, length=length, encoding=encoding)
    for account in rules.accounts():
        for text in account["warnings"]:
            complain(text, "notice")
    opponent = Builder(Document({}), Catalogue(), rules).build("adversary", adversary)
    game = rules.game(_MOST_GUESSES, opponent.supply(rules.outline()), opponent)
    opponent = fresh(opponent, seed=secrets.randbits(63), repeat=1)
    opponent.start(game)
    _converse(game, opponent)


def _converse(game: "GuessingGame", opponent: "GuessingAdversary") -> None:
    from olsim.games.guessing.candidates import marks_of, spelt
    from olsim.games.guessing.word_lists import tidy

    survivors, t = game.candidates(), 1
    click.echo(f"Find the word, one of {survivors.size:,} with {game.length} letters.")
    click.echo(
        "G: right place. Y: elsewhere. -: no more of it. ? lists the words; Ctrl-D gives up."
    )
    while (line := _ask(f"Guess {t}: ")) is not None:
        word = tidy(line)
        if word == "?":
            left = [game.words[survivors.word(rank)] for rank in range(min(survivors.size, 50))]
            click.echo(" ".join(left) + " ..." * (survivors.size > len(left)))
        elif len(word) != game.length or not word.isprintable():
            click.echo(f"A guess has {game.length} letters.")
        else:
            reply = int(opponent.respond(t, spelt(word)))
            survivors.restrict(spelt(word), reply)
            marks = "".join(click.style(m, fg=_COLOURS[m]) for m in marks_of(reply, game.length))
            if reply == survivors.solved:
                click.echo(f"{word}  {marks}  Found in {t} guess{'es' * (t > 1)}.")
                return
            click.echo(f"{word}  {marks}  {survivors.size:,} left")
            t += 1
    click.echo(f"You gave up. It could have been '{game.words[survivors.word(0)]}'.")


def _ask(prompt: str) -> str | None:
    """A line, or None at the end of the input."""
    click.echo(prompt, nl=False)
    line = sys.stdin.buffer.readline().decode(sys.stdin.encoding or "utf-8", errors="replace")
    if not (line and sys.stdin.isatty()):
        click.echo()
    return line or None
