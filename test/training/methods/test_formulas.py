"""Each method against its paper's formula, worked out another way."""

import math

import numpy as np
import pytest
import torch
from scipy.stats import multivariate_normal
from torch.nn import functional
from torch.testing import assert_close

from ldu_training.ldu import ldu_loss
from ldu_training.methods.truth import LogDepths


def labels_of(truth):
    return truth.values.int().argmax(1)


def test_plain_is_the_cross_entropy_and_the_highest_probability(make, lesson):
    plain, (inputs, truth) = make("plain"), lesson
    logits = plain.last(plain.trunk(inputs))
    assert_close(plain.loss(*lesson), functional.cross_entropy(logits, labels_of(truth)))
    assert_close(plain(inputs).doubt, 1 - logits.softmax(1).max(1).values)


@pytest.mark.parametrize("bound", [0.2, 50.0])
def test_the_spectral_bound_only_ever_shrinks(make, lesson, bound):
    method = make("spectral", spectral_bound=bound)
    for _ in range(50):
        method(lesson[0])
    layer = method.trunk[0]
    free, bounded = (
        torch.linalg.matrix_norm(each, 2).item()
        for each in (layer.parametrizations.weight.original, layer.weight)
    )
    assert bounded == pytest.approx(min(free, bound), rel=1e-3)


def test_mc_dropout_averages_the_probabilities_of_masked_passes(make, lesson):
    method, plain, inputs = make("dropout", dropout=0.3, passes=5).eval(), make("plain"), lesson[0]
    torch.manual_seed(2)
    passes = [plain(functional.dropout(inputs, 0.3)).output.softmax(1) for _ in range(5)]
    torch.manual_seed(2)
    assert_close(method(inputs).output.exp(), sum(passes) / 5)


def test_infer_noise_trains_as_usual_and_doubts_by_the_spread_in_metres(make, lesson):
    method, plain, inputs = make("infer_noise", 1, noise=0.2), make("plain", 1), lesson[0]
    truth = LogDepths(torch.ones(len(inputs)))
    assert_close(method.loss(inputs, truth), plain.loss(inputs, truth))
    torch.manual_seed(2)
    passes = torch.cat([plain.output(inputs * (1 + 0.2 * torch.randn(60, 4))) for _ in range(8)], 1)
    torch.manual_seed(2)
    spread_m = passes.mean(1).exp() * passes.std(1)
    assert_close(method.eval()(inputs).doubt, spread_m / (1 + spread_m))


def test_an_ensembles_members_differ_learn_alone_and_are_averaged(make, lesson):
    ensemble, alone = make("ensemble"), make("plain")
    ensemble.loss(*lesson).backward()
    alone.loss(*lesson).backward()
    assert_close(ensemble.members[0].last.weight.grad, alone.last.weight.grad)
    votes = [member(lesson[0]).output.softmax(1) for member in ensemble.members]
    assert not torch.allclose(votes[0], votes[1])
    assert_close(ensemble(lesson[0]).confidence, (sum(votes) / 3).amax(1))


def test_confidnet_learns_the_true_class_probability_and_changes_no_prediction(make, lesson):
    method, (inputs, truth) = make("confidnet"), lesson
    method.last.weight.data *= 5
    before = method(inputs)
    method.finish([lesson] * 400)
    after, target = method(inputs), before.output.softmax(1)[truth.values]
    assert_close(after.output, before.output)
    assert functional.mse_loss(after.confidence, target) < 0.3 * target.var()


def test_single_pu_is_the_gaussian_likelihood(make, lesson):
    method, inputs, truth = make("single_pu", 1), lesson[0], torch.linspace(0, 2, 60)
    mean, log_variance = method.output(inputs).T
    expected = functional.gaussian_nll_loss(mean, truth, log_variance.exp())
    assert_close(method.loss(inputs, LogDepths(truth)), expected)


def duq_kernels(duq, inputs):
    matrices = duq.projections.weight.view(3, -1, 6)
    embedded = torch.einsum("cdf,nf->ncd", matrices, duq.trunk(inputs))
    return torch.exp(-((embedded - duq.sums / duq.counts) ** 2).mean(2) / (2 * 0.3**2)), embedded


def test_duq_is_the_bce_of_its_kernels_plus_a_two_sided_penalty(make, lesson):
    duq, (inputs, truth) = make("duq", sigma=0.3, penalty=0.5, gamma=0.9), lesson
    kernels, embedded = duq_kernels(duq, inputs.requires_grad_())
    slopes = torch.autograd.grad(kernels.sum(), inputs)[0].norm(dim=1)
    expected = functional.binary_cross_entropy(kernels, truth.values.float())
    sums = 0.9 * duq.sums + 0.1 * embedded[truth.values].view(20, 3, -1).sum(0)
    assert_close(duq.loss(*lesson), expected + 0.5 * ((slopes - 1) ** 2).mean())
    assert_close(duq.sums / duq.counts, sums / (0.9 + 0.1 * 20))


@pytest.mark.parametrize("k", [1, 2, 3])
def test_g_duq_is_the_mean_of_the_k_largest_kernels(make, lesson, k):
    duq = make("duq", sigma=0.3, k=k)
    kernels, prediction = duq_kernels(duq, lesson[0])[0], duq(lesson[0])
    assert_close(prediction.confidence, kernels.sort(1).values[:, -k:].mean(1))
    assert prediction.doubt.argsort().equal(prediction.confidence.argsort(descending=True))
    assert prediction.output.argmax(1).equal(kernels.argmax(1))


@torch.no_grad()
def test_ddu_is_the_density_of_a_gaussian_for_each_class(make, lesson):
    ddu, (inputs, truth) = make("ddu").eval(), lesson
    ddu.finish([lesson])
    features = ddu.trunk(inputs).double().numpy()
    density = sum(
        multivariate_normal(own.mean(0), np.cov(own.T) + 1e-4 * np.eye(6)).pdf(features) / 3
        for own in (features[member] for member in truth.values.T.numpy())
    )
    np.testing.assert_allclose(ddu(inputs).doubt, -np.log(density), atol=0.01)


@torch.no_grad()
def test_sngp_approximates_an_rbf_kernel_and_shrinks_its_logits_by_the_variance(make, lesson):
    sngp, inputs = make("sngp").eval(), lesson[0]
    waves, features = sngp.fourier(inputs), functional.layer_norm(sngp.trunk(inputs), [6])
    rbf = torch.exp(-(torch.cdist(features, features) ** 2) / (2 * 6))
    assert (waves @ waves.T / waves.shape[1] - rbf).abs().mean() < 0.04
    sngp.finish([lesson])
    logits, waves = sngp.last(waves).double(), waves.double()
    sure = logits.softmax(1).amax(1)
    precision = torch.eye(waves.shape[1]) + waves.T @ torch.diag(sure * (1 - sure)) @ waves
    variance = (waves @ torch.linalg.solve(precision, waves.T)).diagonal()
    shrunk = logits / (1 + math.pi / 8 * variance[:, None]).sqrt()
    assert_close(sngp(inputs).doubt.double(), 3 / (3 + shrunk.exp().sum(1)), atol=1e-3, rtol=0)


def test_ldu_adds_its_three_losses_and_each_can_be_left_out(make, lesson):
    ldu, (inputs, truth) = make("ldu"), lesson
    logits, uncertainty, similarity = ldu.model(inputs)
    errors = functional.cross_entropy(logits, labels_of(truth), reduction="none")
    own = ldu_loss(ldu.model.head.dm.prototypes, similarity, uncertainty, errors)
    assert_close(ldu.loss(*lesson), errors.mean() + 0.1 * own)
    assert_close(make("ldu", losses=[]).loss(*lesson), errors.mean())


def test_ldus_second_stage_changes_only_its_doubt(make, lesson):
    ldu, inputs = make("ldu").eval(), lesson[0]
    before, outlying = ldu(inputs).output, (inputs.sum(1) > 4).float()
    ldu.learn_outliers([(inputs, outlying)] * 300)
    assert_close(ldu(inputs).output, before)
    assert (ldu(inputs).doubt.round() == outlying).float().mean() > 0.9
