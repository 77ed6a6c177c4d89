"""A certificate means the same on a GPU as on the CPU, whatever torch's global settings are."""

import copy
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

import olsim
from networks import METHODS, certify, mlp

gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=gpu)]
UNTRAINED = {"epochs": 1, "rate": 1e-6}


def cnn(channels=4):
    return nn.Sequential(
        nn.Unflatten(1, (1, 8, 8)),
        nn.Conv2d(1, channels, 3),
        nn.ReLU(),
        nn.Conv2d(channels, channels, 3, padding=1),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(36 * channels, 10),
    )


@gpu
@pytest.mark.parametrize("method", METHODS)
def test_cuda_agrees_with_the_cpu(digits, method):
    on_cpu, on_gpu = (certify(mlp(), *digits, device=d, **METHODS[method]) for d in ("cpu", "cuda"))
    ours, theirs = on_gpu.certificates[0], on_cpu.certificates[0]
    assert (ours.device, ours.n) == ("cuda", theirs.n)
    assert ours.bound == pytest.approx(theirs.bound, abs=0.1)  # the devices draw differently
    assert ours.bound < 0.9


@gpu
@pytest.mark.parametrize("method", METHODS)
def test_cuda_never_certifies_random_labels_below_chance(digits, method):
    labels = np.random.default_rng(1).integers(2, size=200)
    found = certify(mlp(2, 128), digits[0][:200] - 0.3, labels, device="cuda", **METHODS[method])
    assert min(certificate.bound for certificate in found.certificates) >= 0.5


@gpu
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("saver", "loader"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_network_has_its_certified_error_on_the_other_device(
    digits, tmp_path, method, saver, loader
):
    certified = certify(cnn(), *digits, device=saver, test=digits, **METHODS[method])
    certified.predictor.save(tmp_path / "network")
    loaded = olsim.load_predictor(tmp_path / "network", cnn(), device=loader)
    error = np.mean(loaded.predict(digits[0], 0) != digits[1])
    slack = 1e-9 if method == "compressed" else 0.06
    assert error == pytest.approx(certified.certificates[0].test_risk, abs=slack)


@gpu
@pytest.mark.parametrize("method", METHODS)
def test_a_seed_fixes_the_result_on_cuda(digits, method):
    module, state = nn.Sequential(nn.Dropout(0.1), cnn(32)), torch.cuda.get_rng_state()
    first, second = (certify(module, *digits, device="cuda", **METHODS[method]) for _ in "12")
    assert first.certificates == second.certificates
    assert torch.equal(state, torch.cuda.get_rng_state())


@gpu
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_module_and_the_sample_may_lie_on_the_gpu(digits, device):
    module, settings = mlp().cuda(), METHODS["data-free"] | {"device": device}
    found = certify(module, *(torch.tensor(part).cuda() for part in digits), **settings)
    assert found.certificates == certify(mlp(), *digits, **settings).certificates
    assert module[0].weight.is_cuda


@gpu
def test_a_tensor_attribute_moves_with_its_module(digits):
    class Scaled(nn.Linear):
        def __init__(self):
            super().__init__(64, 10)
            self.scale = torch.full((64,), 2.0)

        def forward(self, rows):
            return super().forward(rows * self.scale)

    found = certify(Scaled(), *digits, device="cuda", **METHODS["data-free"])
    assert found.certificates[0].bound < 0.9


@pytest.fixture
def hasty_torch():
    """Settings that many training scripts begin with."""
    torch.set_float32_matmul_precision("medium")
    torch.backends.cudnn.benchmark = True
    yield
    assert torch.get_float32_matmul_precision() == "medium"
    assert torch.backends.cudnn.benchmark
    torch.set_float32_matmul_precision("highest")
    torch.backends.cudnn.benchmark = False


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.usefixtures("hasty_torch")
def test_close_scores_are_told_apart_as_in_float64(digits, device):
    module, rows = cnn(64), digits[0]
    with torch.no_grad():  # two classes tie to about three digits, which is all that TF32 has
        module[-1].weight[1] = module[-1].weight[0] * (1 + 1e-3 * torch.randn(36 * 64))
        module[-1].bias[:] = torch.tensor([0.0] * 2 + [-100.0] * 8)
        exact = copy.deepcopy(module).double()(torch.tensor(rows).double())
        module[-1].bias[1] = (exact[:, 0] - exact[:, 1]).median()
        labels = (exact + module[-1].bias * (torch.arange(10) == 1)).argmax(1).numpy()
    found = certify(
        module, rows, labels, trained_on="other-data", posterior=UNTRAINED, passes=1, device=device
    )
    assert found.certificates[1].empirical < 0.005
    assert np.mean(found.prior.predict(rows) != labels) < 0.005


@pytest.mark.skipif(not hasattr(torch.backends, "fp32_precision"), reason="torch is too old")
@pytest.mark.parametrize("device", DEVICES)
def test_a_precision_set_in_the_newer_way_is_put_back(digits, device):
    torch.backends.cuda.matmul.fp32_precision = "tf32"
    try:
        certify(mlp(), *digits, prior="data-free", posterior=UNTRAINED, device=device)
        assert torch.backends.cuda.matmul.fp32_precision == "tf32"
    finally:
        torch.set_float32_matmul_precision("highest")


PRECISIONS = """
import os
import torch
from olsim.certify.neural.networks.modes import plain_modes

b = torch.backends
OPERATIONS = [b.cuda.matmul, b.cudnn.conv, b.mkldnn.matmul, b.mkldnn.conv]

def state():
    found = [owner.fp32_precision for owner in (b, b.cudnn, b.cudnn.rnn, *OPERATIONS)]
    for older in (torch.get_float32_matmul_precision, lambda: b.cuda.matmul.allow_tf32):
        try:
            found.append(older())
        except RuntimeError:
            found.append("mixed")
    return found

for setting in {settings}:
    for used in (False, True):
        if os.fork() == 0:
            exec(setting)
            if used:
                with plain_modes(torch.device("cpu")):
                    assert all(each.fp32_precision == "ieee" for each in OPERATIONS)
            states = [state()]
            for b.fp32_precision in ("ieee", "tf32"):
                states.append(state())
            print(states, flush=True)
            os._exit(0)
        os.wait()
"""


@pytest.mark.skipif(not hasattr(torch.backends, "fp32_precision"), reason="torch is too old")
def test_later_changes_of_precision_act_as_if_olsim_had_never_run():
    settings = [
        "pass",
        "b.fp32_precision = 'tf32'",
        "b.cudnn.fp32_precision = 'tf32'",
        "b.cudnn.allow_tf32 = False",
        "b.cuda.matmul.allow_tf32 = True",
        "torch.set_float32_matmul_precision('high'); b.mkldnn.matmul.fp32_precision = 'bf16'",
    ]
    call = [sys.executable, "-c", PRECISIONS.format(settings=settings)]
    lines = subprocess.run(call, capture_output=True, text=True, check=True).stdout.splitlines()
    assert len(lines) == 2 * len(settings)
    assert lines[1::2] == lines[::2]


@gpu
def test_a_full_gpu_is_named_as_the_cause(digits):
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e-6)
    try:
        with pytest.raises(olsim.InputError, match=r"GPU.*memory.*cpu"):
            certify(mlp(width=100_000), *digits, device="cuda")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
