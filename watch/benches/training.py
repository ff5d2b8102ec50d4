"""What the watcher adds to a PyTorch training step with a pinned data loader.

usage: python3 training.py PATH_OF_THE_WATCHER

The batches are small, so that the host sets the pace and the cost shows in full. A step's time drifts by more than that
cost, so processes with and without the watcher take short turns on the same cores.
"""

import itertools
import os
import statistics
import subprocess
import sys
import time

BATCH = 32
STEPS_IN_A_TURN = 5
TURNS = 40
TURNS_TO_WARM_UP = 4
PROCESSES_OF_EACH_KIND = 3
WORKER = "--worker"


def work() -> None:
    """Answers each line of input with the median seconds of a turn's steps."""
    import torch
    import torchvision

    torch.set_num_threads(1)
    count = TURNS * STEPS_IN_A_TURN * BATCH
    data = torch.utils.data.TensorDataset(
        torch.randn(count, 3, 32, 32), torch.randint(10, (count,))
    )
    batches = iter(
        torch.utils.data.DataLoader(data, BATCH, pin_memory=True, num_workers=2)
    )
    model = torchvision.models.resnet18(num_classes=10).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    side = torch.cuda.Stream()
    # The thread of the backward pass starts later, and so gets these cores too.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-2:])

    def step() -> float:
        start = time.perf_counter()
        with torch.cuda.stream(side):
            images, labels = (each.cuda(non_blocking=True) for each in next(batches))
        torch.cuda.current_stream().wait_stream(side)
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        loss.item()
        return time.perf_counter() - start

    for _ in sys.stdin:
        print(statistics.median(step() for _ in range(STEPS_IN_A_TURN)), flush=True)


def take_turn(process: "subprocess.Popen[str]") -> float:
    assert process.stdin and process.stdout
    print(file=process.stdin, flush=True)
    return float(process.stdout.readline())


def compare(watcher: str) -> None:
    worker = [sys.executable, __file__, WORKER]
    commands = [worker, [watcher, "--", *worker]] * PROCESSES_OF_EACH_KIND
    pipe = subprocess.PIPE
    processes = [
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
        for command in commands
    ]
    turns = [[take_turn(process) for process in processes] for _ in range(TURNS)]
    for process in processes:
        process.communicate()
    times = [statistics.median(each) * 1e3 for each in zip(*turns[TURNS_TO_WARM_UP:])]
    for kind, milliseconds in zip(itertools.cycle(["alone", "watched"]), times):
        print(f"{kind}: {milliseconds:.2f} ms")
    print(f"added: {sum(times[1::2]) / sum(times[::2]) - 1:.1%}")


if len(sys.argv) != 2:
    sys.exit(__doc__)
elif sys.argv[1] == WORKER:
    work()
else:
    compare(sys.argv[1])
