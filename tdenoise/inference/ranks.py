"""Sharing a job among the processes that torchrun or Slurm starts. They never talk to one another."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from tdenoise.errors import InputError


@dataclass(frozen=True)
class Rank:
    """One process of `count`."""

    index: int = 0
    count: int = 1
    local: int = 0
    """Its index among those on its machine."""

    @classmethod
    def of(cls, environment: Mapping[str, str]) -> Self:
        """The rank that the launcher's variables state."""
        # A batch script has SLURM_NTASKS too, but is only one process: the others exist only in a step of srun.
        tasks = "SLURM_STEP_NUM_TASKS" if "SLURM_JOB_ID" in environment else "SLURM_NTASKS"
        for names in (("RANK", "WORLD_SIZE", "LOCAL_RANK"), ("SLURM_PROCID", tasks, "SLURM_LOCALID")):
            if names[0] in environment and names[1] in environment:
                values = [environment.get(name, "0") for name in names]
                if not all(value.isdecimal() for value in values) or int(values[0]) >= int(values[1]):
                    raise InputError(f"{', '.join(map('='.join, zip(names, values, strict=True)))} is not a rank")
                return cls(*map(int, values))
        return cls()

    def __str__(self) -> str:
        return f"rank {self.index} of {self.count}"

    def share[T](self, work: list[T]) -> list[T]:
        """This process's part: one stretch, since each costs the frames around it."""
        return work[len(work) * self.index // self.count : len(work) * (self.index + 1) // self.count]


ALONE = Rank()
