import torch

from operations.arrays import Tensor
from operations.torch_side import Form, Forms


def with_torch_weights(x: Tensor, kernel: Tensor, bias: Tensor) -> tuple[Tensor, ...]:
    features = x.shape[-1]
    return x, kernel[:features].t().contiguous(), kernel[features:].t().contiguous(), bias, torch.zeros_like(bias)


def with_torch_gates(x: Tensor, *weights: Tensor) -> tuple[Tensor, ...]:
    return with_torch_weights(x, *(w.unflatten(-1, (4, -1))[..., [0, 2, 1, 3], :].flatten(-2) for w in weights))


def lstm(x: Tensor, *weights: Tensor) -> Tensor:
    zeros = x.new_zeros(1, len(x), weights[1].shape[1])
    with torch.set_grad_enabled(x.requires_grad):
        return torch.lstm(x, (zeros, zeros), weights, True, 1, 0.0, x.requires_grad, False, True)[0]


def basic_rnn(x: Tensor, *weights: Tensor) -> Tensor:
    return torch.rnn_tanh(x, x.new_zeros(1, len(x), len(weights[1])), weights, True, 1, 0.0, False, False, True)[0]


FORMS: Forms = {"lstm": Form(lstm, with_torch_gates), "basic_rnn": Form(basic_rnn, with_torch_weights)}
