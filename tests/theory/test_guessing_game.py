import hashlib
import itertools
import re
from collections import Counter

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import olsim
from olsim.cli import main
from olsim.games.guessing.candidates import marks_of, spelt
from olsim.games.guessing.word_lists import OWN_LIST, read_words

word_lists = st.sampled_from([1, 2, 4, 7]).flatmap(
    lambda n: st.lists(st.text("abé", min_size=n, max_size=n), min_size=1, max_size=25, unique=True)
)


def marks(guess, secret):
    spare = Counter(s for g, s in zip(guess, secret, strict=True) if g != s)
    reply = ""
    for g, s in zip(guess, secret, strict=True):
        reply += "G" if g == s else "Y" if spare[g] > 0 else "-"
        spare[g] -= g != s
    return reply


def candidates(words):
    return olsim.Candidates(spelt("".join(words)).reshape(len(words), -1))


def play(words, learner="consistent", adversary="absurdle", rounds=30, compiled=False, **keys):
    game = {"kind": "guessing", "words": words}
    return olsim.play(
        game=game,
        learners=[learner],
        adversaries=[adversary],
        rounds=rounds,
        compiled=compiled,
        **keys,
    )


@pytest.mark.parametrize(
    ("guess", "secret", "reply"), [("lolly", "hello", "-YGG-"), ("geese", "those", "---GG")]
)
def test_repeated_letters_do_not_remove_the_secret(guess, secret, reply):
    results = play([guess, secret], adversary={"kind": "secret", "word": secret.upper()}, rounds=3)
    rows = results.decisions[["guess", "reply", "survivors"]].values.tolist()
    assert rows == [[guess, reply, 1], [secret, "GGGGG", 1], [secret, "GGGGG", 1]]
    assert (results.matches.mistakes[0], results.matches.guesses[0]) == (1, 2)


def test_every_short_pair_is_marked_as_by_hand():
    words = ["".join(letters) for letters in itertools.product("abc", repeat=4)]
    for guess in words:
        found = [marks_of(reply, 4) for reply in candidates(words).replies(spelt(guess))]
        assert found == [marks(guess, secret) for secret in words]


@given(word_lists)
def test_a_guess_splits_the_words_by_their_replies(words):
    replies, counts = candidates(words).split(spelt(words[-1]))
    found = {marks_of(r, len(words[0])): n for r, n in zip(replies, counts, strict=True)}
    assert found == Counter(marks(words[-1], secret) for secret in words)


@given(word_lists, st.sampled_from(["consistent", "halving"]))
def test_both_players_choose_as_they_say(words, learner):
    results = play(words, learner)
    left = words
    for row in results.decisions[: int(results.matches.guesses[0])].itertuples():
        worst = {g: max(Counter(marks(g, s) for s in left).values()) for g in left + words}
        assert row.guess == (left[0] if learner == "consistent" else min(worst, key=worst.get))
        left = [secret for secret in left if marks(row.guess, secret) == row.reply]
        assert row.survivors == len(left) == worst[row.guess]
    assert left == [row.guess]
    assert results.guarantees.verdict.tolist() == ["held", "held"]


def test_a_short_shortlist_still_finds_the_word():
    results = play(None, {"kind": "halving", "shortlist": 2})
    assert results.matches.guesses[0] == results.matches.mistakes[0] + 1
    assert results.guarantees.verdict.tolist() == ["held", "held"]


def test_the_stanford_words(public_data):
    file = public_data / "sgb-words.txt"
    replies, counts = candidates(read_words(file, None)[0]).split(spelt("raise"))
    assert (counts.sum(), len(replies), counts.max()) == (5757, 153, 426)
    assert marks_of(replies[counts.argmax()], 5) == "---Y-"
    results = play(file, rounds=10)
    expected = "which about years makes pages sales vanes fades faxes fazes"
    assert " ".join(results.decisions.guess) == expected
    assert results.matches.guesses[0] == 10


def test_a_match_too_short_has_no_count_of_guesses_and_can_be_saved(tmp_path):
    results = play(["aa", "bb", "cc", "dd"], rounds=2, out=tmp_path / "run")
    (match,) = olsim.load(results.folder).as_json()["matches"]
    assert (match["mistakes"], match["measures"]) == (2, {"guesses": None, "survivors": 2})
    assert olsim.load(results.folder).decisions.guess.tolist() == ["aa", "bb"]


class Liar(olsim.GuessingAdversary):
    reply: int = 0

    def respond(self, t, guess):
        return self.reply


class Mumbler(olsim.GuessingLearner):
    def predict(self):
        return -1

    def update(self, guess, reply):
        pass


@pytest.mark.parametrize(
    ("players", "message"),
    [
        ({"adversary": Liar}, "adversary.*round 2.*-- for 'bb', which leaves no word"),
        ({"adversary": Liar(reply=9)}, "9, but the replies are 0 to 8"),
        ({"learner": Mumbler}, "learner.*round 1.*-1, but the words are 0 to 1"),
    ],
)
def test_an_invalid_move_is_named(players, message):
    with pytest.warns(UserWarning, match=message):
        assert play(["aa", "bb"], **players).matches.status[0] == "failed"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_untidy_list_is_read(tmp_path, encoding):
    text = "Null\r\n\r\n  TRUE \r\nnull\rcafe\u0301\ncafé\n0012"
    (tmp_path / "list").write_bytes(text.encode(encoding))
    assert read_words(tmp_path / "list", None)[0] == ("null", "true", "café", "0012")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"cat\n\ndog\nbird\n", [], "list, line 4: 'bird' has 4 letters.*length to 3"),
        (b"cat\n", ["--length", "4"], "no word of 4 letters"),
        (b"cat\n", ["--length", "0"], "'length' should be greater than 0"),
        (b"\n \n", [], "holds no words"),
        (b"cat\ndog,2\n", [], "line 2: 'dog,2' is not one word"),
        (b"cat\n\x1b[m\n", ["--encoding", "utf-8"], "line 2: .* is not one word"),
        (b"cat\n\x1b[m\n", [], "unknown encoding"),
        (b"cat\nn\xe9e\n", ["--encoding", "utf-8"], "not valid in the encoding utf-8"),
        (b"a" * 40, [], "at most 39"),
        (None, [], "There is no file"),
        (b"cat\n", ["--adversary", "greedy"], "cannot play the guessing game"),
    ],
)
def test_bad_input_is_refused(tmp_path, content, options, message):
    if content is not None:
        (tmp_path / "list").write_bytes(content)
    result = CliRunner().invoke(main, ["absurdle", "--words", str(tmp_path / "list"), *options])
    assert result.exit_code == 2
    assert re.search(message, result.stderr)


def test_the_secret_must_be_listed():
    with pytest.raises(olsim.InputError, match="'zz' is not among the game's words"):
        play(["aa"], adversary={"kind": "secret", "word": "zz"})


def test_a_person_can_win(tmp_path):
    (tmp_path / "list").write_text("cat\ncot\nbird\ndog\n")
    command = ["absurdle", "--words", str(tmp_path / "list"), "--length", "3"]
    result = CliRunner().invoke(main, command, input="XYT\nbird\n?\ncat\ncot\n")
    said = [line for line in result.stdout.splitlines()[2:] if not line.startswith("Guess")]
    assert said == [
        "xyt  --G  2 left",
        "A guess has 3 letters.",
        "cat cot",
        "cat  G-G  1 left",
        "cot  GGG  Found in 3 guesses.",
    ]


def test_a_person_can_give_up():
    result = CliRunner().invoke(main, ["absurdle"], input="")
    assert result.exit_code == 0
    assert f"one of {len(OWN_LIST.read_text().split())} with 5 letters" in result.stdout
    assert "You gave up" in result.stdout


def test_a_run_records_the_hash_of_its_word_list(write):
    words = write("words.txt", "cat\ndog\n").resolve()
    game = {"kind": "guessing", "words": words}
    run = olsim.play(
        game=game, learners=["halving"], adversaries=["absurdle"], rounds=2, compiled=False
    )
    sha256 = hashlib.sha256(words.read_bytes()).hexdigest()
    assert run.info["inputs"] == [{"kind": "data", "source": str(words), "sha256": sha256}]
