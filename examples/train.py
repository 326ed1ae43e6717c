"""A training loop with one mistake in it. To have it named: slopewise watch examples/train.py"""

import torch
from torch import nn

torch.manual_seed(0)
inputs = torch.randn(200, 3)
targets = inputs[:, :1] - 2 * inputs[:, 1:2].abs()

model = nn.Sequential(nn.Linear(3, 16), nn.ReLU(), nn.Linear(16, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.02)

for step in range(1, 301):
    loss = nn.functional.mse_loss(model(inputs), targets)
    loss.backward()
    optimizer.step()
    if step % 100 == 0:
        print(f"step {step}: loss {loss.item():.2f}")
