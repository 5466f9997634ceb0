# What the papers' scripts share. Each sources this file, with its own arguments.
set -euo pipefail

paper=$(basename "$0" .sh)
case "$*" in
  "") mode=full ;;
  --quick) mode=quick ;;
  *)
    echo "usage: [SEEDS=0-4] [OUT=folder] run_scripts/$paper.sh [--quick]" >&2
    exit 2
    ;;
esac
scripts=$(cd "$(dirname "$0")" && pwd -P)
out=${OUT:-runs/$paper-$mode}

# by_mode QUICK FULL
by_mode() {
  if [ $mode = quick ]; then echo "$1"; else echo "$2"; fi
}

# cost QUICK FULL
cost() {
  echo "Cost: $(by_mode "$1" "$2")"
  echo "Everything goes to $out. Ctrl-C saves the runs, and the same command goes on."
  mkdir -p "$out"
}

run() {
  PYTHONPATH=$scripts/..${PYTHONPATH:+:$PYTHONPATH} "$scripts/env.sh" python -m "$@"
}

# sweep EXPERIMENT PROGRAM SEEDS FLAG...
sweep() {
  run common.sweep "$2" --sweep_dir="$out/$1" --seeds="${SEEDS:-$3}" "${@:4}"
}

# plot EXPERIMENT FLAG...
plot() {
  run common.plot "$out/$1" --out="$out/$1.png" --csv="$out/$1.csv" "${@:2}"
}
