#!/usr/bin/env bash
# Moerland's CartPole curve, the planners over budgets, and the three baselines.
source "$(dirname "$0")/protocol.sh"
cost "about 10 minutes on two cores." "nine budgets for each planner; about 10 core-hours."

sweep cartpole alphazero.main "$(by_mode 1-5 1-10)" --env=CartPole-v1r --n_ep=100 --temp={1,0.05}
plot cartpole --metric=episode_length --x=episodes --points=20
echo "Moerland's post gives no numbers. The cap is 300 steps."

# compare GAME HORIZON EPISODES ALPHA FLAG...
compare() {
  local budgets=(--budget={1000,5000,10000,20000,35000,50000,70000,85000,100000})
  [ $mode = full ] || budgets=(--budget={300,1000,3000})
  SEEDS= sweep planners alphazero.main 0 --env="$1" --max_episode_steps="$2" --alpha="$4" "${@:5}" \
    --eval_episodes="$(by_mode 20 "$3")" "${budgets[@]}" --use_tensorboard=False \
    --c=1 --gamma=0.99 --depth_based_bias --budget_scheduler \
    --planner={uct,dpw,open_loop,particle1,particle2,particle3,ensemble}
}
compare Cliff 30 40 0.92
compare RiverSwim-continuous 20 100 0.85 --chain_dim=7 --fail_prob=0.1
compare RaceStrategy 20 40 0.92 --scale_reward
compare Trading 50 40 0.88
run benchmarks.planner_figure "$out/planners" "$out/planners.png"
echo "The authors' single races at a budget of 1,000: 7.18 to 7.30; random play 6.81 to 7.13."

chains=(--env=Chain-{10,25,50,100})
[ $mode = full ] || chains=(--env=Chain-25)
for agent in "--policy=ucb --sd_output_bias=0.5" "--policy=egreedy --output=deterministic"; do
  sweep chain alphazero.baselines.uncertainty "$(by_mode 1-3 1-10)" $agent "${chains[@]}" \
    --max_ep=3000 --t_max=1e7 --target_net=False --n_ep_collect=3 --lr=0.0005 --n_eval=0
done
plot chain --metric=episode_return --x=episodes
echo "The 2018 paper's abstract: exploring by the return distribution solves Chain-100."

sweep toy alphazero.baselines.trpo "$(by_mode 1-3 1-10)" --env=Toy \
  --max_timesteps=40000 --timesteps_per_batch=500 --max_kl=0.01 --checkpoint_freq=10
sweep toy alphazero.baselines.gpomdp "$(by_mode 1-3 1-10)" --env=Toy --n_epochs=1000
plot toy --metric=eval_return
echo "The optimum is 2, and 1 is a local one."
