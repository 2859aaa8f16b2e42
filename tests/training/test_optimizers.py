import pytest
import torch
from ultralytics.nn.modules import Conv

from gesturetrain.optimizers import lay_out_like_parameters, optimizer_for, orthogonalised
from gesturetrain.settings import Settings


@pytest.mark.parametrize("size", [1e-6, 1, 1e4])
def test_singular_values_are_evened_out(size):
    torch.manual_seed(0)
    matrices = torch.randn(2, 16, 64) * torch.logspace(0, -1.3, 16)[:, None] * size
    values = torch.linalg.svdvals(orthogonalised(matrices))
    assert values.min() > 0.6 and values.max() < 1.3
    assert not orthogonalised(torch.zeros(1, 4, 4)).any()


@pytest.mark.parametrize("name", ["muon", "adamw", "sgd"])
def test_a_step_is_the_same_after_a_change_of_memory_layout(name):
    def stepped(layouts):
        torch.manual_seed(0)
        model = torch.nn.Sequential(Conv(3, 8, 3), torch.nn.Conv2d(8, 4, 3))
        state = None
        for layout in layouts:
            optimizer = optimizer_for(model.to(memory_format=layout), Settings(optimizer=name))
            if state:
                optimizer.load_state_dict(state)
                lay_out_like_parameters(optimizer)
            for parameter in model.parameters():
                parameter.grad = torch.empty_like(parameter).copy_(torch.randn(parameter.shape))
            optimizer.step()
            state = optimizer.state_dict()
        return model.state_dict()

    plain, last = torch.contiguous_format, torch.channels_last
    torch.testing.assert_close(stepped([last, plain]), stepped([plain, plain]))
