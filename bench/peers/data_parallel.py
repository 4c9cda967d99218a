"""The twin of distributed.cpp in PyTorch, with DistributedDataParallel on Gloo. mpirun starts it.

Arguments: a file for the ranks to meet in, the batch size, and a number of rounds.
"""

import os
import sys
import time
from typing import Any

import torch
from torch import distributed, nn

STEPS_IN_TURN = 5


def network() -> Any:
    def block(channels: int, filters: int) -> list[Any]:
        return [nn.Conv2d(channels, filters, 3, padding=1), nn.BatchNorm2d(filters), nn.ReLU(), nn.MaxPool2d(2)]

    head = [nn.Flatten(), nn.Linear(7 * 7 * 64, 128), nn.ReLU(), nn.Dropout(0.25), nn.Linear(128, 10)]
    return nn.Sequential(*block(1, 32), *block(32, 64), *head).to(memory_format=torch.channels_last)


class Trainer:
    def __init__(self, model: Any, size: int) -> None:
        self.model = model
        self.optimizer = torch.optim.Adam(model.parameters(), 0.001, fused=True)
        self.images, self.labels = torch.randint(256, (size, 1, 28, 28), dtype=torch.uint8), torch.randint(10, (size,))

    def step(self) -> None:
        self.optimizer.zero_grad()
        nn.functional.cross_entropy(self.model(self.images / 255), self.labels).backward()
        self.optimizer.step()

    def seconds(self) -> float:
        self.step()  # the caches hold another trainer's data
        start = time.perf_counter()
        for _ in range(STEPS_IN_TURN):
            self.step()
        return (time.perf_counter() - start) / STEPS_IN_TURN


def of_slowest_rank(seconds: float) -> float:
    slowest = torch.tensor(seconds, dtype=torch.float64)
    distributed.all_reduce(slowest, distributed.ReduceOp.MAX)
    return float(slowest)


def take_turns(rank: int, ranks: int, size: int, rounds: int) -> None:
    shared = nn.parallel.DistributedDataParallel(network(), gradient_as_bucket_view=True, broadcast_buffers=False)
    whole, joint, silent = Trainer(network(), size), Trainer(shared, size // ranks), Trainer(network(), size // ranks)
    for number in range(-1, rounds):
        # A rank that waits in Gloo sleeps.
        alone = of_slowest_rank(whole.seconds() if (number + 1) % ranks == rank else 0)
        together, apart = of_slowest_rank(joint.seconds()), of_slowest_rank(silent.seconds())
        if number >= 0 and rank == 0:
            print(alone, together, apart)


def main() -> None:
    meeting, size, rounds = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    rank, ranks = int(os.environ["OMPI_COMM_WORLD_RANK"]), int(os.environ["OMPI_COMM_WORLD_SIZE"])
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    distributed.init_process_group("gloo", store=distributed.FileStore(meeting, ranks), rank=rank, world_size=ranks)
    # The model goes before its group: left to the interpreter's exit, it sometimes aborts the process.
    take_turns(rank, ranks, size, rounds)
    distributed.barrier()
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
