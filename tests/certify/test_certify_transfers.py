"""A GPU's code, with no GPU: it runs on the CPU while its transfers are counted, and on `meta`."""

import collections
import tomllib
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from scipy import sparse, stats

import olsim
from olsim.certify.methods import METHODS
from olsim.certify.passes import criteria, kernels
from olsim.certify.passes.arrays import GpuArrays, PlainArrays
from olsim.certify.passes.sample import Sample
from olsim_plugins.convex.losses import absolute, hinge, linear, log_wealth, pinball

torch = pytest.importorskip("torch")
CPU = torch.device("cpu")
RNG = np.random.default_rng(0)
X = RNG.standard_normal((600, 4))
X /= np.linalg.norm(X, axis=1, keepdims=True)
Y = np.where(X[:, 0] + 0.3 * RNG.standard_normal(600) > 0, 1.0, -1.0)
GAME = {"kind": "convex", "loss": "hinge", "dimension": 4, "comparator": "none"}
SKIPPED = ("weights", "gibbs", "dp-gibbs", "o2b-convex", "optimised")
TABLE = {
    "methods": [name for name in METHODS if name not in SKIPPED],
    "sizes": [200, 400],
    "lambda": 0.5,
    "feature_norm": 1,
    "clip": 2,
    "epsilon": 1,
    "draws": 8000,
}
READS = {"item", "tolist", "__bool__", "__float__", "__int__", "__index__", "nonzero"}


class Transfers(torch.overrides.TorchFunctionMode):
    """Counts what would cross to a GPU or back, and refuses NumPy's arrays as operands."""

    def __init__(self):
        super().__init__()
        self.counts, self.numbers = collections.Counter(), 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name = func.__name__
        assert name != "__array__"
        assert name == "sparse_coo_tensor" or not any(isinstance(a, np.ndarray) for a in args)
        result = func(*args, **kwargs or {})
        if name == "to":
            self.counts["uploads"] += 1
            self.numbers += result.numel()
            return result.clone()  # as the host may then overwrite its own
        self.counts["downloads"] += name == "cpu" or name in READS
        return result


@pytest.fixture
def on_gpu(monkeypatch):
    """Plays as on a GPU with so many bytes free, and gives the certificates and the transfers."""

    def play(cells=GpuArrays.cells, free=2**33, **scenario):
        arrays = GpuArrays(CPU)
        arrays.cells = cells
        monkeypatch.setattr("olsim.certify.certifier.torch_arrays", lambda name: arrays)
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free, free))
        with Transfers() as transfers:
            return olsim.play(**scenario, device="cuda").info["certificates"], transfers

    return play


def generated():
    players = {"learners": ["perceptron"], "adversaries": ["label-noise"], "rounds": 400}
    return {"game": GAME, **players, "certify": TABLE | {"test_size": 200}, "compiled": False}


def replayed(rows):
    adversary = {"kind": "replay", "file": (rows[:400], Y[:400]), "iid": True}
    table = TABLE | {"test": (rows[400:], Y[400:])}
    return generated() | {"adversaries": [adversary], "certify": table}


def assert_agree(found, reference):
    assert [c["label"] for c in found] == [c["label"] for c in reference]
    for ours, theirs in zip(found, reference, strict=True):
        # The mean of 8,000 draws of a loss in [0, 2] has a standard error of at most 0.011.
        tolerance = 0.05 if "draws" in theirs["details"] else 1e-9
        for key in ("bound", "empirical", "test_risk"):
            assert ours[key] == pytest.approx(theirs[key], abs=tolerance), theirs["label"]


def test_the_tutorial_uploads_its_rows_once(on_gpu):
    study = tomllib.loads(
        (Path(__file__).parents[2] / "scenarios/tutorial-logistic.toml").read_text()
    )
    players = {"learners": study.pop("learner"), "adversaries": study.pop("adversary")}
    found, transfers = on_gpu(**study, **players)
    assert len(found) == 27
    assert 0 < transfers.counts["uploads"] <= 35
    assert 0 < transfers.counts["downloads"] <= 25
    assert transfers.numbers == pytest.approx(1_200_000 * (5 + 1), rel=0.001)


def test_more_blocks_cost_only_their_own_upload(on_gpu, monkeypatch):
    for module in ("matches.sampling", "passes.sample"):  # The host holds neither sample.
        monkeypatch.setattr(f"olsim.certify.{module}.MOST_HELD", 800 - 1)
    (_, whole), (found, cut) = (on_gpu(cells, **generated()) for cells in (2**24, 32 * 100))
    assert cut.counts - whole.counts == {"uploads": 2 * (4 + 2 - 2)}  # rows and targets
    assert cut.numbers == whole.numbers
    assert_agree(found, olsim.play(**generated(), device="cpu").info["certificates"])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_seed_repeats_whether_or_not_the_rows_fit(on_gpu, form):
    scenario = replayed(form(X))
    (held, once), (streamed, often) = (on_gpu(9600, free, **scenario) for free in (2**33, 0))
    assert held == streamed
    assert once.counts["downloads"] == often.counts["downloads"]
    assert often.numbers > 2 * once.numbers
    assert_agree(held, olsim.play(**scenario, device="cpu").info["certificates"])


def test_the_device_s_draws_have_the_gaussian_s_law_and_follow_the_seed():
    arrays, sigmas, w = GpuArrays(CPU), np.array([0.3, 2.0]), np.array([1.0, 0.5, 0.0, 0.0])
    arrays.can_hold = lambda sample: True

    def drawn(seed):
        rng = np.random.default_rng(seed)
        measure = kernels.gaussian_draws(arrays, criteria.MARGIN_ERROR, sigmas, 500, rng)
        return kernels.mean_losses(arrays, Sample.of(3 * X, Y), [w], (0, 600), measure, 2)[0]

    exact = stats.norm.cdf(-Y * (X @ w) / sigmas[:, None]).mean(axis=1)
    assert drawn(1) == pytest.approx(exact, abs=0.004)
    assert drawn(1).tolist() == drawn(1).tolist() != drawn(2).tolist()


def test_the_device_s_norms_neither_underflow_nor_overflow():
    arrays, sizes = GpuArrays(CPU), np.array([0.0, 1e-300, 1e-160, 1.0, 1e150])
    rows = np.outer(sizes, [3.0, 4.0])
    found = arrays.get(arrays.norms(rows, arrays.columns(rows)))
    assert found == pytest.approx(5 * sizes, rel=1e-15, abs=0)


LOSSES = [
    hinge.Hinge(),
    absolute.Absolute(),
    pinball.Pinball(quantile=0.2),
    linear.Linear(),
    log_wealth.LogWealth(),
]


@pytest.mark.parametrize("loss", LOSSES, ids=lambda loss: loss.kind)
def test_a_built_in_loss_on_the_device_is_the_game_s(loss):
    scores, targets = X[:, 0] + 1.01, Y if loss.targets == "binary" else X[:, 1]
    expected = [loss.value(s, y) for s, y in zip(scores, targets, strict=True)]
    criterion = criteria.clipped_loss(loss, 100.0)
    for arrays in (PlainArrays(), GpuArrays(CPU)):
        found = criterion.values(arrays, arrays.put(scores), arrays.put(targets))
        assert arrays.get(found) == pytest.approx(expected, abs=1e-15)


def test_a_pass_reads_only_its_totals_and_mixes_no_devices():
    """A tensor on `meta` has no values to read, and refuses operands from the CPU."""
    arrays = GpuArrays(torch.device("meta"))
    arrays.cells, arrays.can_hold = 32 * 300, lambda sample: True
    arrays.get = mock.Mock(side_effect=lambda totals: np.zeros(totals.shape))
    sigmas, windows = np.array([0.5, 2.0]), np.array([(0, 600), (100, 400), (0, 600)])
    job = arrays, Sample.of(X, Y), X[:3], windows
    clipped = [criteria.clipped_loss(loss, 1.0) for loss in LOSSES]
    with mock.patch("torch.Generator", return_value=torch.Generator()):  # `meta` has none.
        measures = [kernels.gaussian_draws(arrays, loss, sigmas, 3, RNG) for loss in clipped]
    measures += [kernels.gaussian_errors(arrays, sigmas), kernels.plain(criteria.MARGIN_ERROR)]
    for measure in measures:
        kernels.mean_losses(*job, measure, 2)
    kernels.logistic_gradients(*job)
    assert [call.args[0].device.type for call in arrays.get.mock_calls] == ["meta"] * 8
