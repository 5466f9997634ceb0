#!/usr/bin/env bash
# Runs a command in the project's virtual environment, which it makes on first use:
#   run_scripts/env.sh python -m hiw.main --env=BreakoutNoFrameskip-v4
# EXTRAS=ray,bench adds optional dependencies, and PYTHON names the interpreter to start from.
set -euo pipefail

if [ $# -eq 0 ]; then
  echo "usage: run_scripts/env.sh COMMAND [ARGUMENT...]" >&2
  exit 2
fi

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
venv=$root/.venv
python=${PYTHON:-python3}
extras=dev${EXTRAS:+,$EXTRAS}
# A moved checkout counts as a change: a virtual environment holds absolute paths.
requirements=$({ echo "$root"; cat "$root/setup.py" "$root/constraints.txt"; } | cksum)

installed() {
  grep -qsxF "$requirements $extras" "$venv/installed"
}

install() {
  "$python" -c 'import sys; sys.version_info < (3, 11) and sys.exit(
    "error: Python 3.11 or later is needed; name one with PYTHON=python3.11")'
  echo "Installing into $venv; the first time, this takes a few minutes." >&2
  if [ "$(cat "$venv/root" 2>/dev/null)" != "$root" ]; then
    "$python" -m venv --clear "$venv"
    echo "$root" >"$venv/root"
  fi
  if ! (cd "$root" && "$venv/bin/python" -m pip install -c constraints.txt -e ".[$extras]") \
    >"$venv/install.log" 2>&1; then
    tail -n 20 "$venv/install.log" >&2
    echo "error: the installation failed; see $venv/install.log" >&2
    exit 1
  fi
  { grep -sF "$requirements " "$venv/installed" || true; echo "$requirements $extras"; } >"$venv/installed.new"
  mv "$venv/installed.new" "$venv/installed"
}

if ! installed; then
  # Jobs that start together take turns. The lock belongs to descriptor 9, and ends with it.
  exec 9<"$root/setup.py"
  "$python" -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX)'
  installed || install
  exec 9<&-
fi

export VIRTUAL_ENV=$venv PATH=$venv/bin:$PATH
exec "$@"
