"""The code for tuned settings is a prefix code, and the bounds pay for its length."""

import dataclasses
import math
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import rel_entr
from scipy.stats import beta

from olsim.certify.neural.settings import CertifyOptions, Data, Model, Plan, Posterior, Prior
from olsim.certify.neural.tuning import number_code, settings_code

DIGITS = Path(__file__).parents[2] / "scenarios" / "digits-network.toml"
SHORT = ["prior.epochs=1", "posterior.epochs=1", "certify.passes=1"]


def read_whole(bits):
    zeros = 0
    while next(bits) == "0":
        zeros += 1
    return int("1" + "".join(next(bits) for _ in range(zeros)), 2) - 1


def read_number(bits):
    if (mantissa := read_whole(bits)) == 0:
        return 0
    folded = read_whole(bits)
    exact = mantissa * Fraction(10) ** (-(folded + 1) // 2 if folded % 2 else folded // 2)
    return int(exact) if exact.denominator == 1 else float(exact)


def read_settings(bits):
    """The decoder that the manual describes. It never looks ahead."""

    def numbers(count):
        return tuple(read_number(bits) for _ in range(count))

    def read(*names):
        return dict(zip(names, numbers(len(names)), strict=True))

    model = {"kind": ("mlp", "cnn", "edges")[read_number(bits)]} | read("classes")
    model["hidden"] = numbers(read_number(bits))
    if model["kind"] == "cnn":
        model |= {"channels": numbers(read_number(bits))} | read("kernel")
    model |= read(*["grid"] * (model["kind"] == "edges"), "batch_norm")
    prior = {"kind": ("data-free", "learnt", "recursive")[read_number(bits)]} | read("std")
    own = {"learnt": ("share", "epochs", "rate", "augment"), "recursive": ("stages",)}
    prior |= read(*own.get(prior["kind"], ()))
    posterior = {"kind": ("gaussian", "compressed")[read_number(bits)]}
    posterior |= read("epochs", "rate", "batch")
    return model, prior, posterior, read("passes", "seed", "rows", "shuffle")


def test_a_few_numbers_by_hand():
    assert [number_code(n) for n in (0, 1, 30, 0.05)] == ["1", "0101", "00100011", "0011000100"]


@given(st.floats(1e-6, 100) | st.integers(0, 2**63))
def test_a_number_is_read_back_whatever_follows_it(number):
    bits = iter(number_code(number) + "0110")
    assert (read_number(bits), "".join(bits)) == (number, "0110")


def test_krafts_sum_is_below_1():
    numbers = {0} | {float(f"{m}e{e}") for m in range(1, 1000) for e in range(-12, 12)}
    assert 0.9 < sum(2.0 ** -len(number_code(number)) for number in numbers) < 1


COUNTS, SCALES = st.integers(2, 16), st.integers(1, 999).map(lambda m: m / 1000)
WIDTHS = st.lists(COUNTS, min_size=1, max_size=4).map(tuple)


@given(
    st.builds(
        Model, kind=..., classes=COUNTS, hidden=WIDTHS, channels=WIDTHS, grid=COUNTS, batch_norm=...
    ),
    st.builds(
        Prior,
        kind=st.sampled_from(["data-free", "learnt", "recursive"]),
        **dict.fromkeys(("std", "share", "rate", "augment"), SCALES),
        **dict.fromkeys(("epochs", "stages"), COUNTS),
    ),
    st.builds(Posterior, epochs=COUNTS, rate=SCALES, batch=COUNTS),
    st.tuples(COUNTS, st.integers(0, 2**63 - 1), COUNTS, st.booleans()),
)
def test_the_settings_are_read_back_whatever_follows_them(model, prior, posterior, rest):
    passes, seed, rows, shuffle = rest
    plan = Plan(prior, posterior, CertifyOptions(passes=passes), seed)
    bits = iter(settings_code(Data(file="", rows=rows, shuffle=shuffle), model, plan) + "10")
    *tables, last = read_settings(bits)
    assert "".join(bits) == "10"
    assert tuple(last.values()) == rest
    for read, table in zip(tables, (model, prior, posterior), strict=True):
        assert dataclasses.replace(table, **read) == table


def test_a_default_costs_as_much_as_its_value():
    def code(prior, posterior):
        return settings_code(
            Data(file=""), Model(kind="mlp"), Plan(prior, posterior, CertifyOptions(), 0)
        )

    spelt_out = code(Prior(kind="data-free", std=3.0), Posterior(rate=0.05))
    assert code(Prior(kind="data-free"), Posterior()) == spelt_out


def test_every_key_is_encoded_or_known_not_to_need_it():
    """A new key of [data] or [certify] must join the code, if it can change a bound."""
    keys = {field.name for table in (Data, CertifyOptions) for field in dataclasses.fields(table)}
    assert keys - {"rows", "shuffle", "passes"} == {
        *("file", "labels", "test", "distinct", "duplicates"),
        *("delta", "tries", "tuned"),
    }


@pytest.fixture
def certify(command):
    def run(*changes, source=DIGITS, out="run"):
        flags = [f"--set={change}" for change in changes]
        return command("certify", source, "--json", "--out", out, "--overwrite", *flags)

    return run


def test_the_bounds_pay_for_the_code(certify):
    gibbs, test_set = certify(*SHORT, "certify.tuned=true").json["certificates"]
    bits, n = gibbs["details"]["settings_bits"], gibbs["n"]
    share = 0.05 / 2 * 2.0**-bits

    def inverse(q, budget):
        return brentq(lambda p: rel_entr(q, p) + rel_entr(1 - q, 1 - p) - budget, q, 1 - 1e-15)

    risk = inverse(gibbs["empirical"], math.log(5 / share) / n)
    budget = gibbs["details"]["kl"] + math.log(2 * math.sqrt(n) / (0.8 * share))
    assert gibbs["bound"] == pytest.approx(inverse(risk, budget / n))
    errors = test_set["details"]["errors"]
    assert test_set["bound"] == pytest.approx(beta.isf(share, errors + 1, n - errors))
    assert f"code of {bits} bits" in " ".join(gibbs["assumptions"])
    assert "second try" not in certify("seed=1", source="run", out="again").stderr
    assert "second try" in certify("certify.delta=0.1", source="run", out="again").stderr


@pytest.mark.parametrize("kind", ["mlp", "cnn", "edges"])
@pytest.mark.parametrize("prior", ["data-free", "recursive"])
def test_a_setting_that_the_code_leaves_out_changes_nothing(certify, kind, prior):
    base = [*SHORT, "certify.tuned=true", "data.rows=100", f"model.kind={kind}"]
    base += [f"prior.kind={prior}"]
    unread = ["prior.share=0.3", "prior.epochs=7", "prior.rate=0.3"]
    unread += ["prior.stages=2"] * (prior != "recursive") + ["model.grid=2"] * (kind != "edges")
    unread += ["model.channels=[3]", "model.kernel=2"] * (kind != "cnn")
    assert certify(*base).json["certificates"] == certify(*base, *unread).json["certificates"]


def test_settings_too_long_to_pay_for_are_refused(certify):
    long = [f"{key}=0.12345678901234567" for key in ("prior.std", "prior.rate", "prior.share")]
    done = certify(
        "certify.tuned=true", *long, f"seed={2**63 - 1}", "posterior.rate=0.1234567891234"
    )
    assert done.exit_code == 2
    assert "Use rounder numbers" in done.stderr
