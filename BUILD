load("@rules_python//python:defs.bzl", "py_binary", "py_library", "py_test")

# Third-party packages come from the interpreter's environment; setup.py lists them.

package(default_visibility = ["//visibility:public"])

py_library(
    name = "common",
    srcs = glob(["common/**/*.py"]),
)

py_library(
    name = "hiw",
    srcs = glob(["hiw/**/*.py"]),
    deps = [":common"],
)

py_binary(
    name = "hiw_main",
    srcs = ["hiw/main.py"],
    main = "hiw/main.py",
    deps = [":hiw"],
)

py_binary(
    name = "hiw_classical",
    srcs = ["hiw/classical.py"],
    main = "hiw/classical.py",
    deps = [":hiw"],
)

py_library(
    name = "temporl",
    srcs = glob(["temporl/**/*.py"]),
    deps = [":common"],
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

py_binary(
    name = "temporl_continuous",
    srcs = ["temporl/continuous.py"],
    main = "temporl/continuous.py",
    deps = [":temporl"],
)

py_library(
    name = "benchmarks",
    srcs = glob(["benchmarks/**/*.py"]),
    data = glob(["examples/**"]),
    deps = [
        ":common",
        ":hiw",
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
    ]) + [
        "BUILD",
        "pyproject.toml",
        "setup.py",
    ],
    main = "tests/__main__.py",
    deps = [
        ":benchmarks",
        ":common",
        ":hiw",
        ":temporl",
    ],
)
