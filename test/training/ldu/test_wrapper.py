import torch
from torch import nn
from torch.nn import functional

from ldu_training.ldu import WithLdu


def test_a_users_dense_network_learns_its_task_and_where_it_errs():
    torch.manual_seed(0)
    pictures = torch.randn(8, 3, 16, 16)
    labels = (pictures[:, 0] > 0).long()
    unclear = pictures[:, 1] > 0.5
    labels[unclear] = torch.randint(2, [int(unclear.sum())])
    labels[:, 0] = 255
    extractor = nn.Sequential(nn.Conv2d(3, 16, 1), nn.Tanh())
    model = WithLdu(extractor, channels=16, outputs=2, prototypes=8)
    optimizer, valid = torch.optim.Adam(model.parameters(), 0.02), labels != 255
    for _ in range(150):
        output = model(pictures)
        errors = functional.cross_entropy(
            output.prediction, labels, reduction="none", ignore_index=255
        )
        optimizer.zero_grad()
        (errors[valid].mean() + 0.1 * model.loss(output, errors, valid)).backward()
        optimizer.step()
    assert (output.prediction.argmax(1) == labels)[valid & ~unclear].float().mean() > 0.95
    doubt = output.uncertainty.sigmoid()
    assert doubt[unclear].mean() > 3 * doubt[~unclear].mean()
