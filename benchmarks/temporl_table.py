"""Table E1 of the TempoRL paper's appendix, ours beside theirs, as Markdown.

python -m benchmarks.temporl_table [SEEDS]

ZigZag, 10,000 episodes, 10 seeds. R is the mean over evaluations of (return + 1) / 2, and D the
mean number of decisions in an evaluation episode.
"""

import sys

import numpy as np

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


def score(decay: str, max_skip: int, seed: int) -> tuple[float, float]:
    """R and D of one run."""
    config = TabularConfig(
        env="lava3",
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


def main(seeds: int) -> None:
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
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
