load("@rules_python//python:defs.bzl", "py_binary", "py_library", "py_test")

# Third-party packages come from the interpreter's environment; setup.py lists them.

package(default_visibility = ["//visibility:public"])

py_library(
    name = "common",
    srcs = glob(["common/**/*.py"]),
)

py_binary(
    name = "common_compare",
    srcs = ["common/compare.py"],
    main = "common/compare.py",
    deps = [":common"],
)

py_binary(
    name = "common_evaluate",
    srcs = ["common/evaluate.py"],
    main = "common/evaluate.py",
    deps = [":common"],
)

py_binary(
    name = "common_plot",
    srcs = ["common/plot.py"],
    main = "common/plot.py",
    deps = [":common"],
)

py_binary(
    name = "common_sweep",
    srcs = ["common/sweep.py"],
    main = "common/sweep.py",
    deps = [":common"],
)

py_library(
    name = "alphazero",
    srcs = glob(["alphazero/**/*.py"]),
    deps = [":common"],
)

py_binary(
    name = "alphazero_baselines_gpomdp",
    srcs = ["alphazero/baselines/gpomdp.py"],
    main = "alphazero/baselines/gpomdp.py",
    deps = [":alphazero"],
)

py_binary(
    name = "alphazero_baselines_trpo",
    srcs = ["alphazero/baselines/trpo.py"],
    main = "alphazero/baselines/trpo.py",
    deps = [":alphazero"],
)

py_binary(
    name = "alphazero_baselines_uncertainty",
    srcs = ["alphazero/baselines/uncertainty.py"],
    main = "alphazero/baselines/uncertainty.py",
    deps = [":alphazero"],
)

py_binary(
    name = "alphazero_main",
    srcs = ["alphazero/main.py"],
    main = "alphazero/main.py",
    deps = [":alphazero"],
)

py_binary(
    name = "alphazero_replay",
    srcs = ["alphazero/replay.py"],
    main = "alphazero/replay.py",
    deps = [":alphazero"],
)

py_library(
    name = "doublegum",
    srcs = glob(["doublegum/**/*.py"]),
    deps = [":common"],
)

py_binary(
    name = "doublegum_continuous",
    srcs = ["doublegum/continuous.py"],
    main = "doublegum/continuous.py",
    deps = [":doublegum"],
)

py_binary(
    name = "doublegum_main",
    srcs = ["doublegum/main.py"],
    main = "doublegum/main.py",
    deps = [":doublegum"],
)

py_binary(
    name = "doublegum_noise",
    srcs = ["doublegum/noise.py"],
    main = "doublegum/noise.py",
    deps = [":doublegum"],
)

py_library(
    name = "hiw",
    srcs = glob(["hiw/**/*.py"]),
    deps = [":common"],
)

py_binary(
    name = "hiw_classical",
    srcs = ["hiw/classical.py"],
    main = "hiw/classical.py",
    deps = [":hiw"],
)

py_binary(
    name = "hiw_main",
    srcs = ["hiw/main.py"],
    main = "hiw/main.py",
    deps = [":hiw"],
)

py_library(
    name = "muzero",
    srcs = glob(["muzero/**/*.py"]),
    deps = [":common"],
)

py_binary(
    name = "muzero_main",
    srcs = ["muzero/main.py"],
    main = "muzero/main.py",
    deps = [":muzero"],
)

py_library(
    name = "temporl",
    srcs = glob(["temporl/**/*.py"]),
    deps = [":common"],
)

py_binary(
    name = "temporl_continuous",
    srcs = ["temporl/continuous.py"],
    main = "temporl/continuous.py",
    deps = [":temporl"],
)

py_binary(
    name = "temporl_main",
    srcs = ["temporl/main.py"],
    main = "temporl/main.py",
    deps = [":temporl"],
)

py_binary(
    name = "temporl_tabular",
    srcs = ["temporl/tabular.py"],
    main = "temporl/tabular.py",
    deps = [":temporl"],
)

py_library(
    name = "examples",
    srcs = glob(["examples/**/*.py"]),
    data = glob([
        "examples/pddl/*",
        "examples/runs/**",
    ]),
    deps = [
        ":alphazero",
        ":common",
        ":hiw",
        ":muzero",
        ":temporl",
    ],
)

py_library(
    name = "benchmarks",
    srcs = glob(["benchmarks/**/*.py"]),
    data = glob([
        "benchmarks/*.csv",
        "examples/pddl/*",
    ]),
    deps = [
        ":alphazero",
        ":common",
        ":doublegum",
        ":hiw",
        ":muzero",
        ":temporl",
    ],
)

py_test(
    name = "tests",
    size = "large",
    srcs = glob(["tests/**/*.py"]),
    data = glob([
        "*.md",
        "docs/**",
        "run_scripts/*",
        "tests/fixtures/*",
    ]) + [
        "BUILD",
        "pyproject.toml",
        "setup.py",
    ],
    main = "tests/__main__.py",
    deps = [
        ":alphazero",
        ":benchmarks",
        ":common",
        ":doublegum",
        ":examples",
        ":hiw",
        ":muzero",
        ":temporl",
    ],
)
