"""The account of what was read is the same in JSON, in Python, on stderr and in the report."""

import html
from pathlib import Path

import pytest

import olsim

SCENARIO = """
game = { kind = "convex", loss = "squared", domain = "simplex" }
learner = [{ kind = "ml-poly" }]
adversary = [{ kind = "replay", file = "t.csv", target = "y" }]
sweep = { seed = [1, 2] }
"""
TABLE = "day,<b>a,c,remark,y\n2024-01-02,1,2,hm,1\n2024-01-01,2,3,,2\n2024-01-03,3,4,,\n"


def test_it_is_everywhere(write, command):
    write("t.csv", TABLE)
    played = command("play", write("s.toml", SCENARIO), "--json", "--no-compile", "--out", "run")
    (account,) = played.json["data"]
    assert (account["source"], account["rows"], account["rows_in_source"]) == ("t.csv", 2, 3)
    roles = {"expert": ["<b>a", "c"], "target": ["y"], "date": ["day"], "unused": ["remark"]}
    assert account["columns"] == roles
    assert account["column_counts"] == {role: len(names) for role, names in roles.items()}
    (warning,) = account["warnings"]
    assert played.json["warnings"] == [warning]
    assert warning in played.stderr
    assert olsim.load("run").data == [account]
    assert olsim.read_data("t.csv", target="y", role="expert", pending=True).account == account
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert "<b>a" not in page
    for text in ("2 of 3", "<b>a, c", warning, *account["notes"]):
        assert text in html.unescape(page)
    summary = command("play", "s.toml", "--no-compile").stdout
    assert "t.csv, rows: 2 of 3; experts: <b>a, c; target: y; date: day; unused: remark" in summary


def test_certifying_a_saved_run_keeps_its_warnings(write, command):
    write("t.csv", "a,b,c\n" + "".join(f"0.{i},0.{i % 7},\n" for i in range(1, 30)))
    players = 'learner = [{ kind = "hedge" }]\ngame = { kind = "experts" }\n'
    scenario = players + 'adversary = [{ kind = "replay", file = "t.csv", iid = true }]'
    played = command("play", write("s.toml", scenario), "--json", "--no-compile", "--out", "run")
    (warning,) = played.json["warnings"]
    assert warning in command("certify", "run", "--json").json["warnings"]


def test_a_class_table_in_dimension(write, command):
    write("t.csv", "a,b,c\n0,1,\n1,0,\n")
    game = 'game = { kind = "classification", class = { kind = "table", file = "t.csv" } }'
    done = command("dimension", write("s.toml", game), "--json")
    assert done.json["data"][0]["columns"] == {"point": ["a", "b"], "unused": ["c"]}
    assert "column 'c' as empty" in done.json["warnings"][0]
    assert done.json["warnings"][0] in done.stderr


def test_a_word_list_and_a_scenario_that_are_not_unicode(write, command):
    scenario = write("s.toml", "")
    Path("words").write_bytes("łza\nŁza\nćma\nżaba\n".encode("cp1250"))
    players = 'learner = [{ kind = "halving" }]\nadversary = [{ kind = "absurdle" }]\nrounds = 3\n'
    game = 'game = { kind = "guessing", words = "words", length = 3 }\n'
    scenario.write_bytes(f'title = "Été"\n{players}{game}'.encode("cp1252"))
    first, second = command("play", scenario, "--json", "--no-compile").json["warnings"]
    assert "s.toml is not UTF-8, so its encoding" in first
    assert "Set encoding" in second
    done = command("play", scenario, "--json", "--no-compile", "--set", "game.encoding=cp1250")
    (account,) = done.json["data"]
    assert (account["rows"], account["rows_in_source"], account["warnings"]) == (2, 4, [])
    assert len(account["notes"]) == 2


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("agaricus.txt.train", {"targets": "binary"}),
        ("heart_scale", {"targets": "binary"}),
        ("house_votes_84.csv", {"targets": "binary", "target": 1, "one_hot": range(2, 18)}),
        ("nyse_o.csv", {"targets": "none", "role": "expert"}),
        ("obd_men_bts.csv", {"targets": "binary", "target": "click"}),
        ("obd_men_random.csv", {"targets": "binary", "target": "click"}),
        ("opera_electric_load.csv", {"role": "expert"}),
        ("spambase.data", {"targets": "binary", "order": "file"}),
        ("zoo.data", {}),
    ],
)
def test_public_data_gets_no_warning(public_data, name, options):
    assert olsim.read_data(public_data / name, **options).warnings == ()
