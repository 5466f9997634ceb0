"""Optuna tunes a learning rate, and prunes poor runs: python -m examples.tune_with_optuna

It needs pip install optuna.
"""

import tempfile
from pathlib import Path
from typing import Any

from temporl import main as temporl


def train(trial: Any, folder: Path, steps: int = 10_000) -> tuple[float, bool]:
    """The last evaluation of an `optuna.Trial`'s run, and whether the run was pruned."""
    score, is_pruned = 0.0, False

    def report(row: dict[str, float]) -> bool:
        nonlocal score, is_pruned
        if "eval_return" in row:
            score = row["eval_return"]
            trial.report(score, int(row["env_steps"]))
            is_pruned = trial.should_prune()
        return is_pruned  # True saves the run and ends it.

    config = temporl.Config(
        env="CartPole-v1",
        agent="dqn",
        learning_rate=trial.suggest_float("learning_rate", 1e-5, 1e-2, log=True),
        max_env_steps=steps,
        eval_every_env_steps=steps // 5,
        run_dir=str(folder / str(trial.number)),
    )
    temporl.main(config, callbacks=[report])
    return score, is_pruned


def main() -> None:
    import optuna

    def objective(trial: optuna.Trial) -> float:
        with tempfile.TemporaryDirectory() as folder:
            score, is_pruned = train(trial, Path(folder))
        if is_pruned:
            raise optuna.TrialPruned
        return score

    sampler, pruner = optuna.samplers.TPESampler(seed=0), optuna.pruners.MedianPruner(2)
    study = optuna.create_study(sampler=sampler, pruner=pruner, direction="maximize")
    study.optimize(objective, n_trials=8)
    print(f"The best return was {study.best_value:g}, with {study.best_params}")


if __name__ == "__main__":
    main()
