#!/usr/bin/env bash
# The paper's Tables 1 and E1, sparse MountainCar, and in full also Tables 2 and 4, and Atari.
source "$(dirname "$0")/protocol.sh"
cost "about 10 minutes on two cores." \
  "MountainCar 45 core-hours, Pendulum 20, and 225 Atari runs of 2.5M steps about 1,500."

run benchmarks.temporl_table "$(by_mode 1 10)" | tee "$out/tables.md"

car=("$(by_mode 0-2 0-49)" --env=mountain --sparse --training_steps="$(by_mode 100000 1e6)")
# The paper's settings. The defaults are those of the authors' code.
[ $mode = quick ] || car+=(--epsilon_start=0.1 --epsilon_end=0.1 --eval_after_n_steps=200)
sweep mountain temporl.main "${car[@]}" --agent={dqn,tdqn}
sweep mountain temporl.main "${car[@]}" --agent=dar --dar_A=0 --dar_B=9
plot mountain --metric=eval_return,avg_num_decs_per_eval_ep --points=30

if [ $mode = full ]; then
  run benchmarks.temporl_areas mountain "$out/mountain" | tee "$out/mountain.md"
  echo "The paper's Table 4: dqn 0.50, tdqn 0.64, dar 0.56."

  sweep pendulum temporl.continuous 0-14 --max_timesteps=30000 --agent=DDPG
  sweep pendulum temporl.continuous 0-14 --max_timesteps=30000 --agent={TempoRLDDPG,FiGARDDPG} \
    --max_skip={2,20}
  plot pendulum --metric=eval_return,avg_num_decs_per_eval_ep
  run benchmarks.temporl_areas pendulum "$out/pendulum" | tee "$out/pendulum.md"
  echo "The paper's Table 2: DDPG 0.92; at J = 2 and 20, TempoRL 0.89 and 0.88, FiGAR 0.76 and 0.24."

  atari=(0-14 --env={pong,beam_rider,freeway,ms_pacman,qbert} --image_size=84 --training_steps=2.5e6)
  sweep atari temporl.main "${atari[@]}" --agent={dqn,tdqn}
  sweep atari temporl.main "${atari[@]}" --agent=dar --dar_A=0 --dar_B=9
  plot atari --metric=eval_return,avg_num_decs_per_eval_ep
  echo "The paper: on Pong, tdqn equals DQN's final score with about 1,000 fewer decisions."
fi
