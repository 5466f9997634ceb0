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
needed=$(<"$root/.python-version")
python=${PYTHON:-python$needed}
[ -n "${PYTHON:-}" ] || command -v "$python" >/dev/null || python=python3
extras=dev${EXTRAS:+,$EXTRAS}
# A virtual environment holds absolute paths and one Python, so a change of either needs a new one.
origin="$root $needed"
requirements=$({ echo "$origin"; cat "$root/setup.py" "$root/constraints.txt"; } | cksum)

installed() {
  grep -qsxF "$requirements $extras" "$venv/installed"
}

# For any other Python, pip would spend minutes on sources that it cannot build.
check_python() {
  local version
  version=$("$python" -V 2>&1) || version="not a working Python"
  if [[ $version != "Python $needed."* ]]; then
    echo "error: $python is ${version%%$'\n'*}, and the pinned libraries need Python $needed;" \
      "install it, or name it with PYTHON=/path/to/python$needed" >&2
    exit 1
  fi
}

# Jobs that start together take turns. The lock ends with the shell that calls this.
lock() {
  exec 9>>"$venv/lock" # NFS locks only a file that is open for writing.
  "$python" -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX)' 2>/dev/null && return
  # This file system has no locks, but only one job can make a folder. The job keeps it fresh, so
  # a folder that is two minutes old was left by a killed job.
  until failure=$(LC_ALL=C mkdir "$venv/lock.d" 2>&1); do
    [[ $failure == *"File exists" ]] || { echo "error: $failure" >&2 && exit 1; }
    find "$venv/lock.d" -maxdepth 0 -mmin +2 -exec rmdir {} + 2>/dev/null || true
    sleep 1
  done
  while sleep 10 && kill -0 $$; do touch -c "$venv/lock.d"; done >/dev/null 2>&1 &
  trap 'kill $! 2>/dev/null || true; rmdir "$venv/lock.d"' EXIT
}

install_packages() (
  cd "$root"
  pip=("$venv/bin/python" -m pip install -c constraints.txt)
  if [[ ,$extras, == *,box2d,* ]]; then # It is built from source, and does not ask for its SWIG.
    "${pip[@]}" swig setuptools || exit
    PATH=$venv/bin:$PATH "${pip[@]}" --no-build-isolation box2d-py || exit
  fi
  "${pip[@]}" -e ".[$extras]"
)

install() {
  echo "Installing into $venv; the first time, this takes a few minutes." >&2
  if [ "$(cat "$venv/root" 2>/dev/null)" != "$origin" ]; then
    find "$venv/" -mindepth 1 -maxdepth 1 ! -name lock ! -name lock.d -exec rm -rf {} +
    hash -r # If the old environment was active, its Python has just gone.
    "$python" -m venv "$venv"
    echo "$origin" >"$venv/root"
  fi
  if ! install_packages >"$venv/install.log" 2>&1; then
    tail -n 20 "$venv/install.log" >&2
    echo "error: the installation failed; see $venv/install.log" >&2
    exit 1
  fi
  { grep -sF "$requirements " "$venv/installed" || true; echo "$requirements $extras"; } >"$venv/installed.new"
  mv "$venv/installed.new" "$venv/installed"
}

if ! installed; then
  check_python
  mkdir -p "$venv"
  (
    lock
    installed || install
  )
fi

export VIRTUAL_ENV=$venv PATH=$venv/bin:$PATH
exec "$@"
