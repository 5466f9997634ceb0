#!/usr/bin/env bash
# MuZero with both searches on CartPole, and in full also on Breakout.
source "$(dirname "$0")/protocol.sh"
cost "about 10 minutes on two cores." "20 runs on CartPole and 3 on Breakout; about 3 core-hours."

sweep cartpole muzero.main "$(by_mode 21-25 21-30)" --search={puct,gumbel}
plot cartpole --metric=eval_return
echo "The authors publish no result. muzero-general's checkpoint scores 500, the most there is."

if [ $mode = full ]; then
  sweep breakout muzero.main 1-3 --env=BreakoutNoFrameskip-v4
  plot breakout --x=env_steps
  echo "Random play scores about 1.2. Reported for a far larger MuZero at 100,000 steps: 48."
fi
