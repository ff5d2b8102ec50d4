"""Prints the milliseconds of a PyTorch training step with a pinned data loader. Run it alone, and under the watcher.

The batches are small, so that the host sets the pace, and the watcher's cost shows in full.
"""

import statistics
import time

import torch
import torchvision

WARM_UP = 30
STEPS = 200
BATCH = 32


def main() -> None:
    count = (WARM_UP + STEPS) * BATCH
    data = torch.utils.data.TensorDataset(
        torch.randn(count, 3, 32, 32), torch.randint(10, (count,))
    )
    loader = torch.utils.data.DataLoader(data, BATCH, pin_memory=True, num_workers=2)
    model = torchvision.models.resnet18(num_classes=10).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    side, ends = torch.cuda.Stream(), []
    for batch in loader:
        with torch.cuda.stream(side):
            images, labels = (each.cuda(non_blocking=True) for each in batch)
        torch.cuda.current_stream().wait_stream(side)
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        loss.item()
        ends.append(time.perf_counter())
    steps = [end - start for start, end in zip(ends[WARM_UP:], ends[WARM_UP + 1 :])]
    print(f"{statistics.median(steps) * 1e3:.2f}")


main()
