"""The ways to certify a network. This is the only place that decides who sees which rows."""

import itertools
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import nn

from olsim.certificate import Certificate
from olsim.certify.builder import CertificateBuilder, contradicts
from olsim.certify.duplicates import Duplicates
from olsim.certify.neural.compression import code
from olsim.certify.neural.data.sample import Sample, shuffled, stream
from olsim.certify.neural.networks.gaussian import Gaussian
from olsim.certify.neural.networks.models import Architecture
from olsim.certify.neural.networks.network import Network
from olsim.certify.neural.networks.probes import Probe, refuse_stray_parameters
from olsim.certify.neural.networks.scoring import count_classes, predictions
from olsim.certify.neural.predictor import Metadata, NetworkPredictor, from_code, from_law
from olsim.certify.neural.progress import Progress
from olsim.certify.neural.settings import Plan
from olsim.certify.neural.statements import NetworkBounds, Stage
from olsim.certify.neural.training.fit_code import fit_code
from olsim.certify.neural.training.fit_posterior import fit_posterior
from olsim.certify.neural.training.fit_prior import fit_prior
from olsim.errors import InputError


@dataclass(frozen=True)
class CertifiedNetwork:
    """The certificates hold together. The first is about `predictor`.

    If the prior's network was trained, it is `prior`, and the second is its test-set bound.
    """

    certificates: tuple[Certificate, ...]
    predictor: NetworkPredictor
    prior: NetworkPredictor | None = None
    warnings: tuple[str, ...] = ()


@dataclass
class NetworkCertifier:
    """Making one checks the input, and `run` does the work.

    `seen` are rows that the module saw. `settings_bits` is the length of tuned settings' code.
    `columns` are the inputs' names, if they have any.
    """

    module: nn.Module
    sample: Sample
    test: Sample | None
    plan: Plan
    device: torch.device
    progress: Progress
    architecture: Architecture | None = None
    seen: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    settings_bits: int = 0
    columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.network = Network(self.module, self.device, pretrained=self.plan.pretrained)
        self.duplicates = Duplicates.among(
            self.sample.hashes(),
            None if self.test is None else self.test.hashes(),
            "examples",
            self.plan.certify.duplicates,
        )
        self.sample = self._prepared(self.sample)
        self.test = None if self.test is None else self._prepared(self.test)
        shape = self.sample.inputs.shape[1:]
        if self.test is not None and self.test.inputs.shape[1:] != shape:
            raise InputError(
                f"A test example has the shape {tuple(self.test.inputs.shape[1:])}, but one of "
                f"the sample has {tuple(shape)}. Give both alike."
            )
        refuse_stray_parameters(self.network, shape)
        classes = count_classes(self.network, shape)
        way_out = "Raise model.classes to" if self.architecture else "Give it a score for each of"
        way_out += " the classes that were known beforehand, and do not count those in the sample."
        for name, part in (("the sample", self.sample), ("the test set", self.test)):
            if part is not None:
                part.check_classes(classes, name, way_out)
        if self.plan.prior.augment and (self.plan.prior_kind != "learnt" or len(shape) != 3):
            raise InputError(
                "'augment' needs a learnt prior, and a network that takes images as (channels, "
                "height, width). Set it to 0.",
                key=("prior", "augment"),
            )
        self.prior_rows, self.held_rows = self._split()

    def _prepared(self, sample: Sample) -> Sample:
        sample = sample.to(self.device)
        if self.architecture is None:
            return sample
        return Sample(self.architecture.front(sample.inputs), sample.labels)

    def _split(self) -> tuple[np.ndarray, np.ndarray]:
        """The prior's rows and the rest, from the seed and the row numbers alone."""
        plan, total = self.plan, len(self.sample)
        unseen = shuffled(np.setdiff1d(np.arange(total), self.seen), plan.seed, "split")
        learnt = plan.prior_kind == "learnt"
        extra = max(0, max(2, round(plan.prior.share * total)) - len(self.seen)) if learnt else 0
        needed = 2 ** (plan.prior.stages - 1) if plan.prior_kind == "recursive" else 1
        if len(unseen) - extra < needed:
            raise InputError(
                f"Of the {total:,} examples, {max(0, len(unseen) - extra):,} are left that the "
                f"prior never saw, and the bound needs {needed:,}. Give more examples, or give "
                "the prior a smaller share or fewer stages.",
                key="prior",
            )
        return np.concatenate([self.seen, unseen[:extra]]), unseen[extra:]

    def run(self) -> CertifiedNetwork:
        plan, network = self.plan, self.network
        if not plan.pretrained and not plan.compressed:
            network.assign(network.random_weights(stream(plan.seed, "start", self.device)))
        if plan.prior_kind == "learnt":
            fit_prior(network, self.sample[self.prior_rows], plan, self.progress)
        # From here on the network is fixed, and only copies of it meet the held-out rows.
        held, centre = self.sample[self.held_rows], Gaussian.point(network)
        probe = self._probe(network, centre)
        theorems = NetworkBounds(
            network=str(self.architecture or type(self.module).__name__),
            builder=CertificateBuilder(
                plan.certify.delta, 1 + plan.trained_prior, self._assumptions(), self.duplicates
            ),
            tries=plan.certify.tries,
            passes=plan.certify.passes,
            device=self.device.type,
            settings_bits=self.settings_bits,
            prior=plan.prior_kind,
        )
        certificate, predictor = (self._compressed if plan.compressed else self._gibbs)(
            held, theorems
        )
        certificates, prior = [certificate], None
        if plan.trained_prior:
            errors = int(self._errors(network, centre, held, "the prior's network").sum())
            certificates.append(
                theorems.test_set(errors, len(held), self._test_risk(network, centre))
            )
            prior = from_law(
                network, centre, self.architecture, probe, self._metadata(certificates[1])
            )
        if probe is not None and not probe.repeats(network, centre, 1e-5):
            raise InputError(
                "The module's scores changed while copies of it met the certified rows. So it "
                "keeps state outside itself, in a class attribute, a closure or a global, which "
                "no bound pays for. Keep that state in a buffer."
            )
        return CertifiedNetwork((*certificates,), predictor, prior, self._warnings(certificates))

    def _gibbs(self, held: Sample, theorems: NetworkBounds) -> tuple[Certificate, NetworkPredictor]:
        plan, network, n = self.plan, self.network, len(held)
        count = plan.prior.stages if plan.prior_kind == "recursive" else 1
        ends = [0, *(n >> later for later in reversed(range(count)))]
        law, stages = Gaussian.around(network, plan.std), []
        for number, (start, end) in enumerate(itertools.pairwise(ends), start=1):
            name = f"posterior {number} of {count}" if count > 1 else "the posterior"
            # This posterior is the next stage's prior, so it must not see the later parts.
            part, onwards = held[np.arange(start, end)], held[np.arange(start, n)]
            prior, law = (
                law,
                fit_posterior(network, law, part, n - start, plan, self.progress, name),
            )
            earlier = None
            if number > 1:
                earlier = self._errors(network, prior, onwards, f"the prior of {name}") > 0
            errors = self._errors(network, law, onwards, name, plan.certify.passes)
            stages.append(Stage(law.kl(prior), errors, earlier))
        certificate = theorems.gibbs(stages, self._test_risk(network, law))
        probe, metadata = self._probe(network, law), self._metadata(certificate)
        return certificate, from_law(network, law, self.architecture, probe, metadata)

    def _compressed(
        self, held: Sample, theorems: NetworkBounds
    ) -> tuple[Certificate, NetworkPredictor]:
        quantised = fit_code(self.network, held, self.plan, self.progress)
        encoded = code.encode(quantised, self.architecture, pretrained=self.plan.pretrained)
        # Only the bytes cross over to the network that is scored.
        module = self.module if self.architecture is None else None
        fingerprint = self.network.fingerprint()
        decoded, architecture = code.decode(encoded, module, self.device, fingerprint)
        assert architecture == self.architecture
        law = Gaussian.point(decoded)
        errors = int(self._errors(decoded, law, held, "the decoded network").sum())
        bits, mass, risk = (
            8 * len(encoded),
            code.length_mass(encoded),
            self._test_risk(decoded, law),
        )
        certificate = theorems.compression(errors, len(held), bits, mass, risk)
        probe, metadata = self._probe(decoded, law), self._metadata(certificate)
        return certificate, from_code(encoded, fingerprint, decoded, architecture, probe, metadata)

    def _metadata(self, certificate: Certificate) -> Metadata:
        return Metadata(certificate.predictor, self.columns)

    def _probe(self, network: Network, law: Gaussian) -> Probe | None:
        """A built-in network needs none."""
        return (
            None if self.architecture else Probe.of(network, law, [*self.sample.inputs.shape[1:]])
        )

    def _errors(
        self, network: Network, law: Gaussian, part: Sample, name: str, passes: int = 1
    ) -> np.ndarray:
        """For each example, the number of passes that got it wrong. Each name has its own draws."""
        generator = stream(self.plan.seed, f"score {name}", self.device)
        errors = torch.zeros_like(part.labels)
        with self.progress.task(f"Scoring {name}", passes * len(part)) as advance:
            for _ in range(passes):
                errors += predictions(network, law, part.inputs, generator, advance) != part.labels
        return errors.cpu().numpy()

    def _test_risk(self, network: Network, law: Gaussian) -> float | None:
        if self.test is None:
            return None
        return float(self._errors(network, law, self.test, "the test set").mean())

    def _assumptions(self) -> list[str]:
        plan, tries = self.plan, self.plan.certify.tries
        found = ["The examples are i.i.d., and new ones come from the same distribution."]
        if self.settings_bits:
            found.append(
                "The settings and the seed may be tuned on the certified examples: the bound pays "
                f"for their code of {self.settings_bits} bits. Delta, any preprocessing and "
                "olsim's own program were fixed without those examples."
            )
        elif not (plan.compressed and self.architecture):
            chosen = (
                "were chosen without the certified examples"
                if tries == 1
                else f"are among {tries:,} tries that were listed without the certified examples"
            )
            found.append(f"The architecture, any preprocessing, the prior and the seed {chosen}.")
        if plan.pretrained:
            found.append(
                f"As stated, the module saw only {len(self.seen):,} rows of the sample, which were "
                "picked without looking at the data."
                if len(self.seen)
                else "As stated, the module was trained on data independent of the sample."
            )
        if tensors := self.network.foreign_tensors():
            found.append(f"These tensors owe nothing to the certified rows: {', '.join(tensors)}.")
        if len(self.prior_rows):
            found.append(f"The prior saw {len(self.prior_rows):,} examples, and n leaves them out.")
        return found

    def contradicts(self, certificate: Certificate) -> bool:
        """Whether the test set does, beyond any reasonable chance."""
        if self.test is None or certificate.test_risk is None:
            return False
        return contradicts(certificate.test_risk, len(self.test), certificate.bound, 1000)

    def _warnings(self, certificates: list[Certificate]) -> tuple[str, ...]:
        drop, declare = "remove them", 'pass duplicates="independent"'
        if self.architecture:
            drop = "set distinct = true in [data] to keep one of each"
            declare = 'set duplicates = "independent" in [certify]'
        found = self.duplicates.warnings("", drop, declare)
        for certificate in certificates:
            if self.contradicts(certificate):
                found.append(
                    f"The test error, {certificate.test_risk:.4f}, is well above the bound for "
                    f"{certificate.predictor}. Either the test set comes from another "
                    "distribution, or an assumption is false. Do not rely on the bound."
                )
        return (*found,)
