"""The twin of distributed.cpp in PyTorch, with DistributedDataParallel on Gloo. mpirun starts it.

Arguments: a file for the ranks to meet in, "together" or "apart", seconds, and batch sizes for all ranks together.
"""

import os
import sys
import time
from typing import Any

import torch
from torch import distributed, nn

GROUP = 5


def network() -> Any:
    def block(channels: int, filters: int) -> list[Any]:
        return [nn.Conv2d(channels, filters, 3, padding=1), nn.BatchNorm2d(filters), nn.ReLU(), nn.MaxPool2d(2)]

    head = [nn.Flatten(), nn.Linear(7 * 7 * 64, 128), nn.ReLU(), nn.Dropout(0.25), nn.Linear(128, 10)]
    return nn.Sequential(*block(1, 32), *block(32, 64), *head).to(memory_format=torch.channels_last)


def mean_seconds(together: bool, size: int, seconds: float) -> float:
    model = network()
    if together:
        model = nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True, broadcast_buffers=False)
    optimizer = torch.optim.Adam(model.parameters(), 0.001, fused=True)
    images, labels = torch.randint(256, (size, 1, 28, 28), dtype=torch.uint8), torch.randint(10, (size,))
    total, steps = 0.0, -GROUP  # the first group warms up
    while total < seconds:
        start = time.perf_counter()
        for _ in range(GROUP):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images / 255), labels).backward()
            optimizer.step()
        slowest = torch.tensor(time.perf_counter() - start)
        distributed.all_reduce(slowest, distributed.ReduceOp.MAX)
        total += float(slowest) if steps >= 0 else 0
        steps += GROUP
    return total / steps


def main() -> None:
    meeting, mode, seconds, *batches = sys.argv[1:]
    rank, ranks = int(os.environ["OMPI_COMM_WORLD_RANK"]), int(os.environ["OMPI_COMM_WORLD_SIZE"])
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    distributed.init_process_group("gloo", store=distributed.FileStore(meeting, ranks), rank=rank, world_size=ranks)
    for batch in batches:
        own = mean_seconds(mode == "together", int(batch) // ranks, float(seconds))
        if rank == 0:
            print(own)
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
