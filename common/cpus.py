"""How many cores this process may use."""

import os


def usable_cpus() -> int:
    """Respects the affinity that `taskset` or SLURM has set, where the system has one."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def learner_threads(actors: int, most: int = 4) -> int:
    """The cores that the actors leave. Small networks gain nothing from more than a few."""
    return max(1, min(usable_cpus() - actors, most))
