"""The guessing game at the terminal, with the user as its learner."""

import sys

import click

from olsim.games.guessing.candidates import marks_of, spelt
from olsim.games.guessing.roles import GuessingAdversary, GuessingGame
from olsim.games.guessing.word_lists import tidy

_COLOURS = {"G": "green", "Y": "yellow", "-": None}


def play_by_hand(game: GuessingGame, opponent: GuessingAdversary) -> None:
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
