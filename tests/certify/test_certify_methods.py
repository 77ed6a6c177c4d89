"""Each method's numbers, found again by a second route."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse, special, stats

import olsim
from olsim import bounds
from olsim.certify.matches import sampling, trajectory
from olsim.certify.passes import kernels
from olsim.certify.passes import sample as samples
from olsim.certify.passes.arrays import GpuArrays, PlainArrays, torch_arrays
from olsim.certify.passes.criteria import MARGIN_ERROR

RNG = np.random.default_rng(0)
X = RNG.standard_normal((700, 4))
X /= np.linalg.norm(X, axis=1, keepdims=True)
Y = np.where(X[:, 0] + 0.3 * RNG.standard_normal(700) > 0, 1.0, -1.0)
TRAIN, TEST = (X[:400], Y[:400]), (X[400:], Y[400:])
ROWS = {"kind": "replay", "file": TRAIN, "iid": True}
HINGE = {"kind": "convex", "loss": "hinge", "comparator": "none"}


@pytest.fixture
def certified():
    """Plays, and gives each certificate by its label."""

    def run(game=HINGE, learner="perceptron", adversary=ROWS, top=None, **table):
        keys = {"compiled": False, "device": "cpu"} | (top or {})
        table = {"together": False} | table
        found = olsim.play(
            game=game, learners=[learner], adversaries=[adversary], certify=table, **keys
        ).info["certificates"]
        return {c["label"]: c for c in found}

    return run


@pytest.fixture
def predictors():
    """As `certified`, for the predictors beside the certificates."""
    from olsim.certify import prepare
    from olsim.engine.run import Run
    from olsim.scenario import Document, Scenario

    def run(game=HINGE, learner="perceptron", adversary=ROWS, rounds=None, **table):
        data = {"game": game, "learner": learner, "adversary": adversary, "rounds": rounds}
        scenario = Scenario(Document(data | {"certify": {"together": False} | table}))
        certifier, played = prepare(scenario, "cpu"), Run(scenario, compiled=False)
        played.play()
        ((_, found),) = certifier.cases(played.results(), pytest.fail)
        return {c["label"]: (c, predictor) for c, predictor in found}

    return run


def perceptron_iterates(rows, labels):
    w, iterates = np.zeros(rows.shape[1]), []
    for x, y in zip(rows, labels, strict=True):
        iterates.append(w)
        w = w + y * x if y * (w @ x) <= 0 else w
    return np.array(iterates)


def errors(points, rows, labels):
    return (points @ rows.T >= 0) != (labels > 0)


def test_the_mixture_is_that_of_all_the_perceptrons_iterates(predictors):
    iterates = perceptron_iterates(*TRAIN)
    online = np.diag(errors(iterates, *TRAIN)).mean()
    certificate, mixture = predictors(methods=["o2b"], test=TEST)["mixture"]
    assert certificate["empirical"] == online
    assert certificate["bound"] == pytest.approx(online + math.sqrt(math.log(20) / 800))
    assert certificate["test_risk"] == pytest.approx(errors(iterates, *TEST).mean())
    assert mixture.chances @ mixture.weights == pytest.approx(iterates.mean(axis=0))
    # One row, many times: each prediction has its own draw.
    votes = iterates @ TEST[0].T >= 0
    row = np.abs(votes.mean(axis=0) - 0.5).argmin()
    drawn = mixture.predict(np.tile(TEST[0][row], (20_000, 1)), 0)
    assert (drawn == 1).mean() == pytest.approx(votes[:, row].mean(), abs=0.015)


def test_the_selected_iterate_is_scored_only_on_later_rows(predictors):
    certificate, chosen = predictors(methods=["o2b-select"])["selected iterate"]
    t = certificate["details"]["round"] - 1
    assert chosen.weights[0] == pytest.approx(perceptron_iterates(*TRAIN)[t])
    later = errors(chosen.weights, X[t:400], Y[t:400]).mean()
    assert certificate["n"] == 400 - t
    expected = bounds.kl_inverse(later, math.log(15 / 0.05) / (400 - t))
    assert certificate["bound"] == pytest.approx(expected)


def test_the_average_is_certified_in_the_games_bounded_loss(predictors):
    game = HINGE | {"domain": {"kind": "ball", "radius": 2}}
    found = predictors(game, {"kind": "ogd", "eta": 0.1}, feature_norm=1, methods=["o2b-convex"])
    w, total, paid = np.zeros(4), np.zeros(4), 0.0
    for x, y in zip(*TRAIN, strict=True):
        total, paid = total + w, paid + max(0, 1 - y * w @ x)
        w = w + 0.1 * y * x * (y * w @ x < 1)
        w /= max(1, np.linalg.norm(w) / 2)
    certificate, average = found["average"]
    assert average.weights[0] == pytest.approx(total / 400)
    assert (certificate["loss"], certificate["worst_loss"]) == ("hinge", pytest.approx(3))
    assert paid / 400 < certificate["bound"] <= paid / 400 + 3.001 * math.sqrt(math.log(40) / 800)


def test_each_size_gets_the_certificate_of_a_run_that_long():
    def found(**keys):
        results = olsim.play(
            game=HINGE, learners=["perceptron"], adversaries=[ROWS], compiled=False, **keys
        )
        certificates = results.info["certificates"]
        return {c["label"]: c["bound"] for c in certificates if c["details"]["sample_size"] == 150}

    table = {"together": False, "lambda": 1, "feature_norm": 1}
    batched = found(certify=table | {"sizes": [40, 150, 400]})
    assert len(batched) == 7
    assert batched == pytest.approx(found(certify=table, rounds=150))


def test_experts_losses_keep_their_own_range(predictors):
    losses = RNG.uniform(-3, 5, (300, 3)) * [1, 0.5, 0.2]
    adversary, hedge = (
        {"kind": "replay", "file": losses, "iid": True},
        {"kind": "hedge", "eta": 0.01},
    )
    found = predictors({"kind": "experts", "range": [-3, 5]}, hedge, adversary)
    weights = special.softmax(-0.01 * losses.sum(axis=0))
    risk, kl = weights @ losses.mean(axis=0), stats.entropy(weights, np.ones(3))
    certificate, posterior = found["final weights"]
    assert posterior.weights[0] == pytest.approx(weights)
    expected = -3 + 8 * bounds.pac_bayes("kl", (risk + 3) / 8, kl, 300, 0.05)
    assert certificate["bound"] == pytest.approx(expected)
    assert found["Gibbs, naive prior"][0]["bound"] <= expected
    assert found["Gibbs, informed prior"][0]["n"] == 225


@pytest.mark.parametrize("learner", ["halving", "soa", "hedge"])
def test_a_classifiers_mixture_answers_at_every_point(predictors, learner):
    points = np.array([6, 0, 2, 3, 5, 1] * 5)
    rows = {"kind": "replay", "file": (points[:, None], points < 3), "iid": True}
    game = {"kind": "classification", "class": {"kind": "thresholds", "points": 7}}
    certificate, mixture = predictors(
        game, learner, rows, methods=["o2b"], duplicates="independent"
    )["mixture"]
    if learner == "hedge":
        table = np.tril(np.ones((8, 7)), -1)
        totals = np.abs(table[:, points] - (points < 3)).cumsum(axis=1).T
        rate = math.sqrt(2 * math.log(8) / 30)
        weights = special.softmax(-rate * np.vstack([np.zeros(8), totals[:-1]]), axis=1)
        assert mixture.weights[0] == pytest.approx((weights @ table).mean(axis=0))
    else:
        assert mixture.weights[0, [0, 6]].tolist() == [1, 0]
        assert (np.abs(mixture.weights[0] - (np.arange(7) < 3)) <= 4 / 30).all()
        assert certificate["empirical"] <= 3 / 30


def test_a_learner_that_reads_the_row_is_replayed(predictors):
    rows = {"kind": "replay", "file": (X[:40], X[:40, 0]), "iid": True}
    game = {"kind": "convex", "loss": "squared", "comparator": "none"}
    certificate, iterate = predictors(game, "vaw", rows, clip=1)["selected iterate"]
    assert (certificate["n"], certificate["details"]["round"]) == (20, 21)
    seen, x = X[:20], X[500]
    vaw = x @ np.linalg.solve(np.eye(4) + seen.T @ seen + np.outer(x, x), seen.T @ seen[:, 0])
    assert iterate.predict([X[501], x, x])[1:] == pytest.approx([vaw, vaw])


def test_too_many_iterates_are_replayed_and_a_long_sample_is_drawn_again(predictors, monkeypatch):
    setup = (HINGE | {"dimension": 4}, "ogd", "label-noise", 300)
    held = predictors(*setup, test_size=50)
    monkeypatch.setattr(trajectory, "MOST_STORED", 10)
    monkeypatch.setattr(samples, "MOST_HELD", 100)
    monkeypatch.setattr(sampling, "MOST_HELD", 100)
    monkeypatch.setattr(sampling, "_RING_CELLS", 44)
    monkeypatch.setattr("olsim.certify.passes.arrays.MOST_HELD", 100)
    monkeypatch.setattr("olsim.certify.matches.replay._LONGEST_BUFFER", 7)
    streamed = predictors(*setup, test_size=50)
    for label, (certificate, _) in held.items():
        assert streamed[label][0]["bound"] == pytest.approx(certificate["bound"])
    stored, replayed = held["mixture"][1], streamed["mixture"][1]
    assert not hasattr(replayed, "weights")
    rows = np.tile(X[:1], (600, 1))
    scores = [predictor.scores(rows, np.random.default_rng(0)) for predictor in (stored, replayed)]
    assert np.isin(scores[1].round(9), (stored.weights @ X[0]).round(9)).all()
    assert stats.ks_2samp(*scores).pvalue > 0.001


def minimiser(rows, labels, lam):
    def gradient(w):
        return lam * w - (labels * special.expit(-labels * (rows @ w))) @ rows / len(rows)

    return optimize.root(gradient, np.zeros(rows.shape[1]), tol=1e-13).x


SOLVER = {"lambda": 0.5, "feature_norm": 1}


def test_an_informed_prior_leaves_its_rows_out_of_the_bound(predictors):
    found = predictors(**SOLVER, methods=["gibbs-linear"], centre="minimiser", sigma=[0.05, 7])
    certificate, _ = found["Gaussian, informed prior"]
    w, prior = minimiser(*TRAIN, 0.5), minimiser(X[:100], Y[:100], 0.5)
    risk = special.ndtr(-Y[100:400] * (X[100:400] @ w) / 0.05).mean()
    kl = (w - prior) @ (w - prior) / (2 * 0.05**2)
    assert certificate["n"] == 300
    assert certificate["bound"] == pytest.approx(
        bounds.pac_bayes("kl", risk, kl, 300, 0.025), abs=3e-4
    )
    assert certificate["ledger"] == {"the bound": 0.025, "choosing among 2 priors": 0.025}


def test_monte_carlo_is_above_the_exact_gibbs_risk_and_pays_for_it(predictors):
    found = predictors(methods=["monte-carlo"], clip=2, sigma=1, priors=["naive"])
    certificate, posterior = found["sampled Gaussian, naive prior"]
    nodes = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    exact = np.clip(1 - (Y[:400] * (X[:400] @ posterior.weights[0]))[:, None] + nodes, 0, 2).mean()
    assert certificate["empirical"] == pytest.approx(exact, abs=0.01)
    kl = posterior.weights[0] @ posterior.weights[0] / 2
    assert certificate["bound"] > 2 * bounds.pac_bayes("kl", exact / 2, kl, 400, 0.04)
    assert sorted(certificate["ledger"].values()) == pytest.approx([0.01, 0.04])


def test_derandomised_bounds_are_about_one_classifier(predictors):
    methods = ["gibbs-linear", "majority-vote", "disintegrated", "margin-derandomisation"]
    found = predictors(methods=methods, priors=["naive"])
    (gibbs, posterior), (vote, voter), (draw, drawn), (margin, centre) = found.values()
    assert (voter.sigma, drawn.sigma, centre.sigma) == (0, 0, 0)
    assert vote["bound"] == min(1, 2 * gibbs["bound"])
    (h,), (mean,), sigma = drawn.weights, posterior.weights, posterior.sigma
    ratio = (stats.norm.logpdf(h, mean, sigma) - stats.norm.logpdf(h, 0, sigma)).sum()
    budget = (ratio + math.log(40 / 0.05)) / 400
    assert draw["bound"] == pytest.approx(bounds.kl_inverse(errors(h, *TRAIN).mean(), budget))
    gamma, spread = margin["details"]["margin"], margin["details"]["sigma"]
    escape = 2 * stats.norm.sf(gamma / 2, scale=spread)
    within = (Y[:400] * (X[:400] @ centre.weights[0]) <= gamma).mean()
    inner = bounds.pac_bayes("kl", within + escape, 1 / (2 * spread**2), 400, 0.05 / 6)
    assert margin["bound"] == pytest.approx(escape + inner)


def test_the_optimised_posterior_is_a_local_minimum_of_its_bound(predictors):
    pytest.importorskip("torch")
    found = predictors(methods=["gibbs-linear", "optimised"], priors=["naive"])
    (start, _), (certificate, posterior) = found.values()

    def bound(mean):
        risk = special.ndtr(-Y[:400] * (X[:400] @ mean)).mean()
        return bounds.pac_bayes("kl", risk, mean @ mean / 2, 400, 0.05)

    mean = posterior.weights[0] / posterior.sigma
    assert certificate["bound"] == pytest.approx(bound(mean))
    assert certificate["bound"] < start["bound"]
    assert certificate["bound"] < optimize.minimize(bound, mean).fun + 1e-5


def test_stability_pays_for_the_solver_and_measures_a_lower_beta(predictors):
    found = predictors(**SOLVER, methods=["stability", "stability-ramp"])
    certificate, solved = found["stability"]
    w, details = minimiser(*TRAIN, 0.5), certificate["details"]
    assert np.linalg.norm(solved.weights[0] - w) <= details["gradient_norm"] / 0.5
    assert certificate["terms"]["inexact solver"] == pytest.approx(4 * details["gradient_norm"])
    reach = math.sqrt(0.2785 / 0.5)
    beta = special.expit(reach) ** 2 * 2 / (0.5 * 400)
    exact = np.logaddexp(0, -Y[:400] * (X[:400] @ w)).mean()
    exact += beta + (800 * beta + reach) * math.sqrt(math.log(20) / 800)
    assert exact <= certificate["bound"] <= exact + 1e-3
    assert 0.3 * beta < details["measured_beta_lower_estimate"] < beta
    ramp = found["stability, ramp loss"][0]
    assert 0 < ramp["details"]["measured_beta_lower_estimate"] < ramp["details"]["beta"]
    assert ramp["empirical"] >= errors(w, *TRAIN).mean()


def test_descent_moves_by_no_more_than_its_beta_when_a_row_is_replaced(predictors):
    def descent(labels):
        rows = ROWS | {"file": (X[:400], labels)}
        return predictors(adversary=rows, **SOLVER, methods=["stability-sgd"])[
            "stability of descent"
        ]

    certificate, one = descent(Y[:400])
    _, other = descent(Y[:400] * np.where(np.arange(400) == 399, -1, 1))
    losses = [np.logaddexp(0, np.vstack([X, -X]) @ each.weights[0]) for each in (one, other)]
    assert 0.2 < np.abs(losses[0] - losses[1]).max() / certificate["details"]["beta"] < 1


def test_private_noise_has_the_gamma_law_and_its_bound_pays_for_epsilon():
    from olsim.certify import prepare
    from olsim.engine.run import Run
    from olsim.scenario import Document, Scenario

    table = SOLVER | {"methods": ["dp-output"], "epsilon": 0.1, "together": False}
    rows = ROWS | {"file": (X[:30], Y[:30])}
    data = {"game": HINGE, "learner": "perceptron", "adversary": rows, "repeats": 80}
    scenario = Scenario(Document(data | {"certify": table}))
    played = Run(scenario, compiled=False)
    played.play()
    found = [each[0] for _, each in prepare(scenario).cases(played.results(), pytest.fail)]
    noise = [np.linalg.norm(p.weights[0] - minimiser(X[:30], Y[:30], 0.5)) for _, p in found]
    assert stats.kstest(noise, stats.gamma(4, scale=1.02 * 2 / (0.5 * 30) / 0.1).cdf).pvalue > 0.01
    certificate, predictor = found[0]
    risk = errors(predictor.weights, X[:30], Y[:30]).mean()
    assert certificate["bound"] == pytest.approx(bounds.dp_generalisation(risk, 0.1, 30, 0.05))


def test_a_bound_that_says_nothing_is_vacuous_and_never_best(certified):
    found = certified(**SOLVER, together=True, methods=["stability"], sizes=[5])
    assert (found["stability"]["vacuous"], found["stability"]["best"]) == (True, False)


def test_hedge_on_the_mushroom_rules_gives_the_published_bound(certified, public_data):
    train = olsim.read_data(public_data / "agaricus.txt.train", targets="binary")
    wrong = (train.features.toarray() > 0) != (train.targets > 0)[:, None]
    adversary = {"kind": "replay", "file": np.hstack([wrong, ~wrong]) * 1.0, "shuffle": True}
    hedge = {"kind": "hedge", "eta": math.sqrt(8 * math.log(252) / 6513)}
    found = certified({"kind": "experts"}, hedge, adversary, methods=["weights"])["final weights"]
    measured = found["empirical"], found["details"]["kl"], found["bound"]
    assert measured == pytest.approx((0.113926, 5.529429, 0.135532), abs=1e-6)


def backends():
    torch = pytest.importorskip("torch")
    streaming = GpuArrays(torch.device("cpu"))
    streaming.can_hold = lambda sample: False
    gpus = [torch_arrays("cuda") for _ in range(torch.cuda.is_available())]
    return [PlainArrays(), torch_arrays("cpu"), streaming, *gpus]


@settings(max_examples=15)
@given(st.integers(0, 1000), st.booleans(), st.sampled_from([8, 64, 2**18]))
def test_kernels_agree_with_one_sum_however_the_work_is_cut(seed, as_sparse, cells):
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((30, 3)) * (rng.random((30, 3)) < 0.5)
    labels, points = rng.choice([-1.0, 1.0], 30), rng.standard_normal((4, 3))
    windows = np.array([np.sort(rng.choice(31, 2, replace=False)) for _ in points])
    for arrays in backends():
        arrays.cells = cells
        sample = samples.Sample.of(sparse.csr_array(rows) if as_sparse else rows, labels)
        job = (arrays, sample, points, windows)
        gibbs = kernels.mean_losses(*job, kernels.gaussian_errors(arrays, np.array([0.5, 2.0])), 2)
        plain = kernels.mean_losses(*job, kernels.plain(MARGIN_ERROR))
        gradients = kernels.logistic_gradients(*job)
        for i, (w, (first, last)) in enumerate(zip(points, windows, strict=True)):
            x, y = rows[first:last], labels[first:last]
            norms = np.linalg.norm(x, axis=1)
            assert gibbs[i, 1] == pytest.approx(bounds.gibbs_linear_risk(x @ w, y, norms, 2.0))
            assert plain[i, 0] == pytest.approx(errors(w, x, y).mean())
            assert gradients[i] == pytest.approx(-(y * special.expit(-y * (x @ w))) @ x / len(x))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_torch_gives_the_same_certificates_on_each_device(certified, monkeypatch, device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    from olsim.certify.methods import METHODS

    skipped = ("weights", "gibbs", "dp-gibbs", "o2b-convex", *["optimised"] * (device == "cpu"))
    methods = [name for name in METHODS if name not in skipped]
    table = SOLVER | {"methods": methods, "clip": 2, "epsilon": 1, "test": TEST, "draws": 800}
    reference = certified(**table)  # on NumPy, unless `optimised` needs torch
    monkeypatch.setattr("olsim.certify.certifier._NUMPY_CELLS", 0)
    found = certified(top={"device": device}, **table)
    assert found["stability"]["device"] == found["Gaussian, naive prior"]["device"] == device
    for label, certificate in reference.items():
        for key in ("bound", "empirical", "test_risk"):
            tolerance = 1e-4 if "optimised" in label else 1e-9
            if device == "cuda" and "draws" in certificate["details"]:
                tolerance = 0.2  # A GPU makes its own 800 draws, of a loss in [0, 2].
            assert found[label][key] == pytest.approx(certificate[key], abs=tolerance), label
