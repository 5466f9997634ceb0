"""The paper's check of its noise model: python -m doublegum.noise RUN --out=noise.png

RUN is a DoubleGum run with --log_td. If the theory holds, z = (y - Q) / sigma is logistic, and
fits better than z0 = (y - Q) / mean(sigma) does.
"""

import dataclasses
import math
import zipfile
from pathlib import Path
from typing import Any, ClassVar

from common import cli
from common.config import option
from common.errors import UsageError, describe
from common.flags.outputs import PICTURES, output_path
from common.flags.settings import Settings

FITS = {  # The standardised error that each is fitted to.
    "logistic, sigma of each state": "z",
    "normal, sigma of each state": "z",
    "normal, one sigma": "z0",
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(Settings):
    POSITIONAL: ClassVar[str] = "run"

    run: str = option(".", "The run folder; it may be given without the flag's name.")
    out: str = option("noise.png", "The figure: a png, pdf or svg file.")
    dump: int = option(
        51,
        "Which file of td/ the histograms show, counted from 1; the last if there are fewer.",
        at_least=1,
    )


def main(config: Config) -> dict[str, list[float]]:
    """Draws the figure, and returns each fit's mean negative log-likelihood for each dump."""
    dumps = _read_dumps(Path(config.run).expanduser())
    path = output_path("out", config.out, PICTURES)
    fits = {step: fit(errors) for step, errors in dumps.items()}
    losses = {
        name: [-float(fits[s][name].log_prob(dumps[s][error]).numpy().mean()) for s in dumps]
        for name, error in FITS.items()
    }
    shown = list(dumps)[: config.dump][-1]
    _draw(dumps[shown], fits[shown], shown, list(dumps), losses, path)
    for name, values in losses.items():
        print(f"{name}: mean negative log-likelihood {sum(values) / len(values):.4f}")
    print(f"Figure {path}, from {len(dumps)} dumps")
    return losses


def fit(errors: dict[str, Any]) -> dict[str, Any]:
    """Fits each distribution of `FITS` to its errors, by their mean and standard deviation."""
    from common.nets.backend import import_distributions, start_tensorflow

    start_tensorflow(threads=None)
    tfd, z, z0 = import_distributions(), errors["z"], errors["z0"]
    logistic = tfd.Logistic(z.mean(), z.std() * math.sqrt(3) / math.pi)
    normals = tfd.Normal(z.mean(), z.std()), tfd.Normal(z0.mean(), z0.std())
    return dict(zip(FITS, (logistic, *normals), strict=True))


def _read_dumps(folder: Path) -> dict[int, dict[str, Any]]:
    import numpy as np

    dumps = {}
    paths = {int(path.stem): path for path in folder.glob("td/*.npz") if path.stem.isdecimal()}
    for step, path in sorted(paths.items()):
        try:
            with np.load(path) as dump:
                error, sigma = dump["target_Q"] - dump["online_Q"], dump["online_std"]
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as fault:
            raise UsageError(
                f"{path} is not a --log_td file of --policy=DoubleGum: {describe(fault)}"
            ) from None
        dumps[step] = {"z": error / sigma, "z0": error / sigma.mean()}
    if not dumps:
        raise UsageError(f"{folder} has no dumps in td/; train with --log_td")
    return dumps


def _draw(errors: dict, fits: dict, step: int, steps: list[int], losses: dict, path: Path) -> None:
    import numpy as np
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    figure = Figure(figsize=(12, 3.6), layout="constrained")
    panels = dict(zip(("z0", "z", "losses"), figure.subplots(1, 3), strict=True))
    for error, label in {"z0": "(y - Q) / mean sigma", "z": "(y - Q) / sigma"}.items():
        counts, edges = np.histogram(
            errors[error], 80, tuple(np.percentile(errors[error], [1, 99]))
        )
        density = counts / len(errors[error]) / np.diff(edges)
        panels[error].stairs(density, edges, fill=True, color="0.8")
        panels[error].set(xlabel=label, ylabel="density", title=f"step {step:,}")
    for index, (name, error) in enumerate(FITS.items()):
        low, high = panels[error].dataLim.intervalx
        grid = np.linspace(low, high, 200, dtype=np.float32)
        panels[error].plot(grid, fits[name].prob(grid), color=f"C{index}")
        panels["losses"].plot(steps, losses[name], ".-", color=f"C{index}", label=name)
    panels["losses"].set(xlabel="step", ylabel="negative log-likelihood")
    panels["losses"].xaxis.set_major_formatter(EngFormatter(sep=""))
    panels["losses"].legend(fontsize=8)
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    cli.run(Config, main)
