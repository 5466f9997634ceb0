#!/usr/bin/env bash
# The paper's discrete protocol, its check of the noise model, and the effect of c.
# STEPS replaces the length of the discrete runs.
source "$(dirname "$0")/protocol.sh"
cost "about 10 minutes on two cores." "108 discrete runs and 25 on Pendulum; about 40 core-hours."

grid=(--policy={DoubleGum,DQN} --env={CartPole-v1,Acrobot-v1})
[ $mode = quick ] || grid+=(--policy=DuellingDDQN --env=MountainCar-v0)
sweep discrete doublegum.main "$(by_mode 0-2 0-11)" --log_td "${grid[@]}" \
  --max_timesteps="${STEPS:-$(by_mode 10000 100000)}"
plot discrete --metric=eval_return --points=100
echo "No score of the paper is confirmed. Gymnasium's thresholds, and in brackets random play:"
echo "CartPole-v1 475 (22), Acrobot-v1 -100 (-500), MountainCar-v0 -110 (-200)."

runs=("$out"/discrete/env=CartPole-v1_policy=DoubleGum_*/seed*/)
run doublegum.noise "${runs[0]}" --out="$out/noise.png"
echo "The paper: the logistic with the sigma of each state fits best."

sweep pessimism doublegum.continuous "$(by_mode 0 0-4)" --c={-0.5,-0.1,0,0.1,0.5} \
  --max_timesteps="$(by_mode 7000 30000)" --start_timesteps=1000 --eval_freq=1000 --log_freq=1000
plot pessimism --metric=eval_return,critic/target_Q_mean
echo "The paper: the mean target rises with c."
