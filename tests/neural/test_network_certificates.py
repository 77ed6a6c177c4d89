"""Soundness: chance on random labels, the split, and the bounds worked out a second way."""

import copy
import math

import numpy as np
import pytest
import torch
from scipy import optimize, special, stats
from torch import nn

import olsim
from networks import METHODS, certify, mlp
from olsim.certify.builder import CertificateBuilder
from olsim.certify.neural import methods
from olsim.certify.neural.statements import NetworkBounds, Stage


def inverse(q, budget):
    def excess(p):
        return special.rel_entr(q, p) + special.rel_entr(1 - q, 1 - p) - budget

    return optimize.brentq(excess, q, 1 - 1e-15, xtol=1e-14)


def memorised(inputs, labels):
    module, rows = mlp(2, 128), torch.tensor(inputs)
    adam = torch.optim.Adam(module.parameters(), 0.02)
    for _ in range(300):
        adam.zero_grad()
        nn.functional.cross_entropy(module(rows), torch.tensor(labels)).backward()
        adam.step()
    assert (module(rows).argmax(1).numpy() != labels).mean() < 0.05
    return module


@pytest.fixture(scope="module")
def noise(digits):
    return digits[0][:200] - 0.3, np.random.default_rng(1).integers(2, size=200)


@pytest.mark.parametrize("method", METHODS)
def test_random_labels_are_never_certified_below_chance(noise, method):
    settings = METHODS[method] | ({"prior": {"epochs": 150}} if method == "learnt" else {})
    certified = certify(mlp(2, 128), *noise, **settings)
    assert min(certificate.bound for certificate in certified.certificates) >= 0.5
    if method == "learnt":  # the prior knows its half by heart, and that must not count
        assert (certified.prior.predict(noise[0]) != noise[1]).mean() < 0.35


@pytest.mark.parametrize("method", ["learnt", "data-free", "compressed"])
def test_a_module_that_knows_the_sample_is_wiped_if_called_untrained(noise, method):
    # These barely train, so whatever the module knew would still be there.
    posterior = METHODS[method]["posterior"] | {"epochs": 1, "rate": 1e-6}
    prior = {"kind": None if method == "compressed" else method, "rate": 1e-6, "epochs": 1}
    module = memorised(*noise)
    before = copy.deepcopy(module.state_dict())
    certified = certify(module, *noise, prior=prior | {"std": 0.01}, posterior=posterior)
    assert min(certificate.bound for certificate in certified.certificates) >= 0.5
    torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)


@pytest.mark.parametrize("kind", ["gaussian", "compressed"])
def test_rows_that_a_pretrained_module_saw_are_left_out(noise, kind):
    inputs, labels = noise
    module, posterior = memorised(inputs[:150], labels[:150]), {"kind": kind, "epochs": 5}
    for seen in (range(150), np.arange(200) < 150):
        certified = certify(module, inputs, labels, trained_on=seen, posterior=posterior)
        assert [c.n for c in certified.certificates] == [50, 50]
        assert min(c.bound for c in certified.certificates) >= 0.5
    wrong = module(torch.tensor(inputs[150:])).argmax(1).numpy() != labels[150:]
    assert certified.certificates[1].empirical == wrong.mean()


def test_the_prior_and_its_running_statistics_owe_nothing_to_the_held_out_rows(digits, monkeypatch):
    inputs, labels = digits[0][:300], digits[1][:300]
    module = nn.Sequential(nn.BatchNorm1d(64), nn.Dropout(0.1), nn.Linear(64, 10))
    shown, fit = [], methods.fit_prior
    monkeypatch.setattr(methods, "fit_prior", lambda n, p, *r: (shown.append(p), fit(n, p, *r)))
    settings = {"prior": {"share": 0.6, "epochs": 3}, "posterior": {"epochs": 3}}
    first = certify(module, inputs, labels, **settings)
    seen = (inputs[:, None] == shown[0].inputs.numpy()).all(2).any(1)
    assert (seen.sum(), first.certificates[0].n) == (180, 120)
    changed = np.where(seen[:, None], inputs, 3 - inputs), np.where(seen, labels, 9 - labels)
    second = certify(module, *changed, **settings)
    assert second.certificates[0].empirical != first.certificates[0].empirical
    states = [c.predictor._network.module.state_dict() for c in (first, second)]
    assert states[0]["0.running_mean"].any()
    torch.testing.assert_close(*states, rtol=0, atol=0)


def test_a_recursive_stage_learns_from_its_part_and_is_scored_from_there_on(digits, monkeypatch):
    calls, stages, fit, write = [], [], methods.fit_posterior, NetworkBounds.gibbs

    def spy(network, prior, part, *rest):
        calls.append((prior, part, fit(network, prior, part, *rest)))
        return calls[-1][2]

    monkeypatch.setattr(methods, "fit_posterior", spy)
    monkeypatch.setattr(
        NetworkBounds, "gibbs", lambda w, s, t: (stages.extend(s), write(w, s, t))[1]
    )
    certify(nn.Linear(64, 10), digits[0][:400], digits[1][:400], **METHODS["recursive"])
    assert [len(part) for _, part, _ in calls] == [100, 100, 200]
    assert len(torch.cat([part.inputs for _, part, _ in calls]).unique(dim=0)) == 400
    assert [len(stage.errors) for stage in stages] == [400, 300, 200]
    assert all(calls[t][0] is calls[t - 1][2] for t in (1, 2))
    assert [stage.kl for stage in stages] == [law.kl(prior) for prior, _, law in calls]


@pytest.mark.parametrize(
    ("method", "target"),
    [("learnt", 0.15), ("data-free", 0.6), ("recursive", 0.8), ("compressed", 0.7)],
)
def test_each_method_certifies_digits_and_its_predictor_loads(digits, tmp_path, method, target):
    (inputs, labels), module = digits, nn.Linear(64, 10)
    test = inputs[1400:] - 0.3, labels[1400:]
    certified = certify(module, inputs[:1400] - 0.3, labels[:1400], test=test, **METHODS[method])
    for certificate in certified.certificates:
        assert certificate.test_risk < certificate.bound < target
    spent = [v for c in certified.certificates for k, v in c.ledger.items() if "other" not in k]
    assert math.fsum(spent) == pytest.approx(0.05, rel=1e-12)
    certified.predictor.save(tmp_path / "saved")
    found = olsim.load_predictor(tmp_path / "saved", nn.Linear(64, 10)).predict(test[0], rng=3)
    assert (found == certified.predictor.predict(test[0], rng=3)).all()
    assert (found != test[1]).mean() == pytest.approx(certified.certificates[0].test_risk, abs=0.08)


def test_the_learnt_bounds_follow_from_the_saved_files(digits, tmp_path):
    prior, posterior = {"epochs": 2, "std": 0.3}, {"epochs": 20, "rate": 0.05}
    certified = certify(mlp(), *digits, prior=prior, posterior=posterior, delta=0.02, tries=7)
    gibbs, test_set = certified.certificates
    certified.predictor.save(tmp_path / "q")
    certified.prior.save(tmp_path / "p")
    q, p, kl = np.load(tmp_path / "q"), np.load(tmp_path / "p"), 0.0
    for name, fan_in in {"0.weight": 64, "0.bias": 64, "2.weight": 32, "2.bias": 32}.items():
        ours = torch.distributions.Normal(*(torch.tensor(q[k + name]) for k in ("mean/", "std/")))
        theirs = torch.distributions.Normal(torch.tensor(p[f"mean/{name}"]), 0.3 / fan_in**0.5)
        kl += float(torch.distributions.kl_divergence(ours, theirs).sum())
    n, share = 899, 0.01 / 7
    assert kl > 1
    assert (gibbs.n, gibbs.details["kl"]) == (n, pytest.approx(kl, rel=1e-4))
    risk = inverse(gibbs.empirical, math.log(5 / share) / (5 * n))
    budget = (kl + math.log(2 * math.sqrt(n) / (0.8 * share))) / n
    assert gibbs.bound == pytest.approx(inverse(risk, budget), rel=1e-4)
    errors = test_set.details["errors"]
    assert test_set.bound == pytest.approx(stats.beta.isf(share, errors + 1, n - errors))
    assert gibbs.empirical < test_set.empirical  # the posterior has improved on a weak prior


def test_the_recursive_bound_is_theorem_5_on_every_draw():
    rng, passes, delta = np.random.default_rng(0), 3, 0.04
    losses = [rng.random((passes, n)) < p for n, p in ((4000, 0.3), (3000, 0.2), (2000, 0.1))]
    earlier = [None, rng.random(3000) < 0.3, rng.random(2000) < 0.2]
    kls = [50.0, 20.0, 5.0]
    stages = [Stage(k, w.sum(0), e) for k, w, e in zip(kls, losses, earlier, strict=True)]

    def upper(events, kl, ways):
        n = events.shape[1]
        q = inverse(events.mean(), math.log(7 / (0.2 * delta)) / events.size)
        return inverse(q, (kl + math.log(2 * ways * math.sqrt(n) / (0.8 * delta))) / n)

    bound = upper(losses[0], kls[0], 3)
    for t in (1, 2):
        excess = losses[t] - 0.5 * earlier[t]
        bound = bound / 2 - 0.5 + sum(upper(excess >= b, kls[t], 9) / 2 for b in (0, 0.5, 1))
    found = NetworkBounds("net", CertificateBuilder(delta, 1, ["i.i.d."]), 1, passes, "cpu").gibbs(
        stages, None
    )
    assert found.bound == pytest.approx(bound, rel=1e-9)


def test_the_compression_bound_counts_the_file_and_scores_what_it_decodes_to(digits, tmp_path):
    certified = certify(nn.Linear(64, 10), *digits, tries=3, **METHODS["compressed"])
    certified.predictor.save(tmp_path / "code")
    size = len((tmp_path / "code").read_bytes().partition(b"\n")[2])
    error = (
        olsim.load_predictor(tmp_path / "code", nn.Linear(64, 10)).predict(digits[0]) != digits[1]
    ).mean()
    cost = size * math.log(256) + math.log((size + 1) * (size + 2) * 3 / 0.05)
    (certificate,) = certified.certificates
    assert certificate.empirical == error
    assert certificate.bound == pytest.approx(inverse(error, cost / 1797), rel=1e-9)


def test_frozen_layers_of_a_pretrained_module_stay_as_they_are(digits, tmp_path):
    module = mlp()
    module[0].requires_grad_(False)
    certified = certify(module, *digits, trained_on="other-data", posterior={"epochs": 1})
    certified.predictor.save(tmp_path / "q")
    saved = np.load(tmp_path / "q")
    assert {name for name in saved if name.startswith("std/")} == {"std/2.weight", "std/2.bias"}
    assert (saved["state/0.weight"] == module[0].weight.numpy()).all()
    assert certified.certificates[0].n == 1797


@pytest.mark.parametrize("method", ["learnt", "compressed"])
def test_every_accepted_layer_trains_scores_and_loads(digits, tmp_path, method):
    module = nn.Sequential(
        *(nn.Unflatten(1, (1, 4, 4, 4)), nn.Conv3d(1, 4, 2), nn.BatchNorm3d(4), nn.Flatten(3)),
        *(nn.ConvTranspose2d(4, 4, 2), nn.InstanceNorm2d(4, affine=True, track_running_stats=True)),
        *(nn.ReLU(inplace=True), nn.Flatten(2), nn.Conv1d(4, 4, 3, groups=2), nn.GroupNorm(2, 4)),
        *(nn.PReLU(), nn.LayerNorm(38), nn.RMSNorm(38), nn.Dropout(0.1), nn.Flatten()),
        *(nn.Linear(152, 10), nn.LogSoftmax(1)),
    ).double()
    inputs, labels = digits[0][:400], digits[1][:400]
    certified = certify(module, inputs, labels, passes=1, **METHODS[method])
    certified.predictor.save(tmp_path / "saved")
    found = olsim.load_predictor(tmp_path / "saved", module).predict(inputs, rng=0)
    assert (found == certified.predictor.predict(inputs, rng=0)).all()
    assert (found != labels).mean() < 0.8


def test_copies_and_a_shifted_test_set_give_warnings(digits):
    inputs, labels = np.tile(digits[0][:300], (2, 1)), np.tile(digits[1][:300], 2)
    test = digits[0][300:600], 9 - digits[1][300:600]
    with pytest.warns(UserWarning, match="repeat|above") as caught:
        certify(nn.Linear(64, 10), inputs, labels, test=test, **METHODS["learnt"])
    assert "300 of the 600 examples repeat" in str(caught[0].message)
    assert "well above the bound" in str(caught[1].message)


def test_a_seed_fixes_the_result_and_the_global_generator_is_left_alone(digits):
    module, settings = mlp(), {"prior": {"epochs": 1}, "posterior": {"epochs": 1}}
    state = torch.get_rng_state()
    found = [certify(module, *digits, seed=seed, **settings).certificates for seed in (1, 1, 2)]
    assert found[0] == found[1] != found[2]
    assert torch.equal(state, torch.get_rng_state())
