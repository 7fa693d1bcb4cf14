"""Known answers for the ops, and their gradients against finite differences."""

import pytest
import torch

from tdenoise import ops

SIZE = (6, 7)


def rand(channels, low=0.0, high=1.0):
    return torch.rand(1, channels, *SIZE, dtype=torch.double) * (high - low) + low


def numbers(*values):
    return torch.tensor(values, dtype=torch.double).unbind()


def flat(depth=1.0):
    return ops.surface(rand(3, 0.5, 0.5), depth * rand(1, 1, 1))


def rough():
    return ops.surface(rand(3, 0, 0.7), rand(1, 1, 1.2))


def moving(x, y):
    return torch.cat([rand(1, x, x), rand(1, y, y)], 1)


def integrate(noisy, light, mean, square, length, *rest):
    average, variance = ops.integrate(noisy, ops.Average(light, mean, square, length), *rest)
    return *average, variance


def edge_pass(light, variance, surface, *stops):
    fine = ops.FineStops(*stops[3:]) if stops[3:] else None
    return ops.edge_stopping_pass(light, variance, surface, ops.EdgeStops(*stops[:3]), 2, fine)


DIFFERENTIABLE = {
    "surface": lambda: (ops.surface, rand(3), rand(1, 1, 2)),
    "warp": lambda: (ops.warp, rand(2), rand(2, -2, 2)),
    "valid_taps": lambda: (ops.valid_taps, rough(), rough(), rand(2, 0.3, 0.31), *numbers(0.05, 0.7)),
    "reproject": lambda: (ops.reproject, rand(3), rand(2, -2, 2), rand(4)),
    "continuity": lambda: (ops.continuity, rand(4, 0, 0.02), rand(2, 0.1, 0.4), *numbers(0.24)),
    "trusted_length": lambda: (ops.trusted_length, rand(1), rand(4, 0, 0.12), *numbers(0.5)),
    "firefly_scale": lambda: (ops.firefly_scale, rand(3), *numbers(0.8)),
    "demodulate": lambda: (ops.demodulate, rand(3), rand(3), *numbers(0.1)),
    "remodulate": lambda: (ops.remodulate, rand(3), rand(3), *numbers(0.1)),
    "split_albedo": lambda: (ops.split_albedo, rand(3), rand(3), rand(3), rand(1, 0, 5), *numbers(0.3, 0.1, 0.9)),
    "stability": lambda: (ops.shading_stability, rand(3, 0.3, 1.3), rand(1), rand(1, 0, 2), *numbers(4, 0.2)),
    "integrate": lambda: (
        *(integrate, rand(3), rand(3), rand(1), rand(1), rand(1, 0, 12), rand(1)),
        *numbers(0.2, 0.8, 0.5, 3),
    ),
    "edge_stopping_pass": lambda: (edge_pass, rand(3), rand(1, 0.1, 1), rough(), *numbers(2, 4, 0.2)),
    "fine_stops": lambda: (edge_pass, rand(3), rand(1, 0.1, 1), rough(), *numbers(2, 4, 0.2), rand(1), *numbers(3, 1)),
    "atrous": lambda: (lambda signal, kernel: ops.atrous(signal, kernel, 2), rand(3), rand(25)),
    "predicted_pass": lambda: (lambda signal, logits: ops.predicted_pass(signal, logits, 2), rand(3), rand(9)),
    "brightness": lambda: (ops.brightness, rand(3)),
}


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradcheck(name):
    op, *inputs = DIFFERENTIABLE[name]()
    assert torch.autograd.gradcheck(op, [x.clone().requires_grad_() for x in inputs], fast_mode=True)


def test_reprojection_looks_at_here_plus_motion():
    past, motion = rand(3), moving(2, -1)
    taps = ops.valid_taps(flat(), flat(), motion, *numbers(0.1, 1))
    expected = torch.zeros_like(past)
    expected[..., 1:, :-2] = past[..., :-1, 2:]
    torch.testing.assert_close(ops.reproject(past, motion, taps), expected)
    torch.testing.assert_close(ops.warp(past, motion), expected)


@pytest.mark.parametrize("differs", ["depth", "normal", "id"])
def test_each_tap_is_judged_alone(differs):
    post, motion = torch.zeros_like(rand(1)), moving(0.5, 0)
    post[..., 3] = 1
    normal, depth = rand(3, 0.5, 0.5) - post * (differs == "normal"), 1 - 0.5 * post * (differs == "depth")
    ids = (0 * post, post) if differs == "id" else None
    taps = ops.valid_taps(flat(), ops.surface(normal, depth), motion, *numbers(0.1, 1), object_ids=ids)
    assert taps.sum(1)[0, 0].tolist() == [1, 1, 0.5, 0.5, 1, 1, 0.5]
    torch.testing.assert_close(ops.reproject(1 + 99 * post, motion, taps), torch.ones_like(post))


def test_a_stated_change_of_depth_is_expected():
    args = flat(1), flat(2), moving(0, 0), *numbers(0.1, 1)
    assert not ops.valid_taps(*args).any()
    assert (ops.valid_taps(*args, depth_change=rand(1, 1, 1)).sum(1) == 1).all()


def test_the_slope_of_a_plane_ignores_an_edge_beside_it():
    disparity = (1 + 0.1 * torch.arange(7.0) + 5 * (torch.arange(7) > 3)).expand(1, 1, *SIZE).double()
    torch.testing.assert_close(ops.surface(rand(3), 1 / disparity)[:, 4:], moving(0.1, 0), atol=1e-6, rtol=0)


def test_only_a_firefly_is_dimmed():
    color = rand(3, 1, 1)
    color[..., 2, 2] = 1000
    torch.testing.assert_close(color * ops.firefly_scale(color, *numbers(4)), color.clamp_max(4))


def test_remodulation_undoes_demodulation_even_on_black():
    color, albedo = rand(3), rand(3, -1, 2)
    light = ops.demodulate(color, albedo, 0.1)
    assert light.max() <= 10
    torch.testing.assert_close(ops.remodulate(light, albedo, 0.1), color)


def test_the_pull_clamps_to_k_deviations():
    past, (mean, variance) = rand(3, -2, 3), ops.neighbourhood(rand(3), 1)
    clamped = ops.accumulate(past, mean, ops.clamp_pull(past, mean, variance, *numbers(2)))
    torch.testing.assert_close(clamped, past.clamp(mean - 2 * variance.sqrt(), mean + 2 * variance.sqrt()))


def test_a_short_history_is_a_plain_mean_and_its_variance_starts_spatial():
    frames, variances = [rand(1).repeat(1, 3, 1, 1) for _ in range(4)], []
    average = ops.Average(rand(3, 0, 0), *[rand(1, 0, 0)] * 3)
    for frame in frames:
        average, variance = ops.integrate(frame, average, rand(1, 1, 1), *numbers(0.1, 1e9, 1, 1e-9))
        variances.append(variance)
    torch.testing.assert_close(average.light, torch.stack(frames).mean(0))
    torch.testing.assert_close(variances[0], ops.neighbourhood(frames[0], 2)[1][:, :1])
    torch.testing.assert_close(variances[-1], torch.stack(frames).var(0, correction=0)[:, :1] / 4)


def test_with_no_edges_a_pass_is_the_b3_spline():
    impulse, spline = torch.zeros(1, 3, 17, 17), torch.tensor([1, 4, 6, 4, 1]) / 16
    impulse[..., 8, 8] = 1
    ones = torch.ones(1, 1, 17, 17)
    light, variance = edge_pass(impulse, ones, ops.surface(0 * impulse, ones), *torch.tensor([1e9, 8, 0.1]))
    torch.testing.assert_close(light[0, 0, 4:13:2, 4:13:2], spline.outer(spline))
    torch.testing.assert_close(variance[0, 0, 8, 8], spline.outer(spline).square().sum())


@pytest.mark.parametrize("edge", ["luminance", "normal", "depth"])
def test_a_pass_stops_at(edge):
    side = (torch.arange(7) > 3).expand(1, 1, *SIZE).double()
    surface = ops.surface(rand(3, 0, 0) + side * (edge == "normal"), 1 + 3 * side * (edge == "depth"))
    variance = rand(1, 1, 1) * (1e-4 if edge == "luminance" else 1e4)
    light = side.repeat(1, 3, 1, 1)
    torch.testing.assert_close(edge_pass(light, variance, surface, *numbers(2, 32, 0.02))[0], light)
