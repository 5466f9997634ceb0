#!/usr/bin/env bash
# The paper's Tables 1 and E1, sparse MountainCar, and in full also Pendulum and Atari.
source "$(dirname "$0")/protocol.sh"
cost "about 10 minutes on two cores." \
  "MountainCar 25 core-hours, Pendulum 4, and 225 Atari runs of 2.5M steps about 1,500."

run benchmarks.temporl_table "$(by_mode 1 10)" | tee "$out/tables.md"

car=("$(by_mode 0-2 0-49)" --env=mountain --sparse --training_steps="$(by_mode 100000 1e6)")
sweep mountain temporl.main "${car[@]}" --agent={dqn,tdqn}
sweep mountain temporl.main "${car[@]}" --agent=dar --dar_A=0 --dar_B=9
plot mountain --metric=eval_return,avg_num_decs_per_eval_ep --points=30

if [ $mode = full ]; then
  sweep pendulum temporl.continuous 0-14 --agent={DDPG,TempoRLDDPG,FiGARDDPG}
  plot pendulum --metric=eval_return,avg_num_decs_per_eval_ep
  echo "The paper: TempoRL-DDPG ends with about half the decisions; FiGAR worsens as J grows."

  atari=(0-14 --env={pong,beam_rider,freeway,ms_pacman,qbert} --image_size=84 --training_steps=2.5e6)
  sweep atari temporl.main "${atari[@]}" --agent={dqn,tdqn}
  sweep atari temporl.main "${atari[@]}" --agent=dar --dar_A=0 --dar_B=9
  plot atari --metric=eval_return,avg_num_decs_per_eval_ep
  echo "The paper: on Pong, tdqn equals DQN's final score with about 1,000 fewer decisions."
fi
