"""Tables 1 and E1 of the TempoRL paper, ours beside theirs, as Markdown.

python -m benchmarks.temporl_table [SEEDS]

Each cell has 10,000 episodes and 10 seeds. R is the mean over evaluations of (return + 1) / 2, and
D the mean number of decisions in an evaluation episode.
"""

import sys

import numpy as np

from common.results.statistics import margin
from temporl.config import TabularConfig
from temporl.tabular_agent import TabularAgent

EVAL_EVERY = 10
_PAPER_TEXT = {
    "linear": (
        ".57 .63 .76 .87 .93 .93 .92 .91 .90 .91 .88 .87 .86 .87 .85 .84",
        "83.6 36.5 20.6 13.2 10.1 8.3 7.7 7.8 7.5 7.4 7.6 7.4 7.6 7.6 7.8 7.4",
    ),
    "log": (
        ".90 .91 .93 .96 .96 .96 .96 .96 .96 .96 .96 .96 .95 .96 .95 .95",
        "35.6 21.7 14.9 11.6 9.5 8.6 6.4 6.3 6.5 5.9 6.1 6.2 7.0 6.8 7.0 6.0",
    ),
    "const": (
        ".95 .98 .98 .99 .99 .99 .99 .99 .99 .99 .99 .99 .99 .99 .99 .98",
        "27.6 15.8 12.0 9.1 8.2 7.8 6.8 6.9 6.7 7.1 6.6 7.2 6.2 6.5 7.0 6.9",
    ),
}
PAPER = {name: np.array([row.split() for row in rows], float) for name, rows in _PAPER_TEXT.items()}
GRIDS = {"Cliff": "lava", "Bridge": "lava2", "ZigZag": "lava3"}
TABLE_1 = {  # On each grid, R of Q-learning and of TempoRL with J = 7.
    "linear": ((0.92, 0.99), (0.75, 0.97), (0.57, 0.92)),
    "log": ((0.96, 0.99), (0.94, 0.98), (0.90, 0.96)),
    "const": ((0.99, 0.99), (0.98, 0.99), (0.95, 0.99)),
}


def score(decay: str, max_skip: int, seed: int, env: str = "lava3") -> tuple[float, float]:
    """R and D of one run."""
    config = TabularConfig(
        env=env,
        max_skips=max_skip,
        agent_eps_decay=decay,  # type: ignore[arg-type]
        agent_eps=0.1 if decay == "const" else 1.0,
        seed=seed,
        no_render=True,
    )
    agent, evaluations = TabularAgent(config), []
    while not agent.finished:
        agent.advance()
        if (agent.steps - 1) % EVAL_EVERY == 0:
            row = agent.evaluate()
            evaluations.append(((row["eval_return"] + 1) / 2, row["avg_num_decs_per_eval_ep"]))
    reward, decisions = np.mean(evaluations, axis=0)
    return reward, decisions


def table_1(seeds: int) -> None:
    print("| Grid | ε | Q-learning | The paper | TempoRL, J = 7 | The paper |")
    print("|---" * 6 + "|")
    for index, (grid, env) in enumerate(GRIDS.items()):
        for decay, published in TABLE_1.items():
            cells = []
            for max_skip, theirs in zip((1, 7), published[index], strict=True):
                ours = [score(decay, max_skip, seed, env)[0] for seed in range(seeds)]
                interval = f" ± {margin(ours):.3f}" if seeds > 1 else ""
                cells += [f"{np.mean(ours):.3f}{interval}", f"{theirs:.2f}"]
            print(f"| {grid} | {decay} |", " | ".join(cells), "|", flush=True)


def table_e1(seeds: int) -> None:
    print("| J |", " | ".join(f"{decay} R | {decay} D" for decay in PAPER), "|")
    print("|---" * 7 + "|")
    worst = 0.0
    for max_skip in range(1, 17):
        cells = []
        for decay, published in PAPER.items():
            ours = np.mean([score(decay, max_skip, seed) for seed in range(seeds)], axis=0)
            theirs = published[:, max_skip - 1]
            worst = max(worst, abs(ours[0] - theirs[0]))
            cells += [f"{ours[0]:.2f} ({theirs[0]:.2f})", f"{ours[1]:.1f} ({theirs[1]:.1f})"]
        print(f"| {max_skip} |", " | ".join(cells), "|", flush=True)
    print(f"\nThe paper's figures are in brackets. The largest difference in R is {worst:.3f}.")


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 10
    table_1(count)
    print()
    table_e1(count)
