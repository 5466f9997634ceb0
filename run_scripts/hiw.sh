#!/usr/bin/env bash
# The Blocks table, the key-door mazes, and Atari.
source "$(dirname "$0")/protocol.sh"
cost "about 10 minutes on two cores." \
  "the mazes 12 core-hours, and 60 Atari runs of 20M interactions about 600."

run benchmarks.blocks_table "$(by_mode 1 10)" | tee "$out/blocks.txt"
echo "The authors' planners, 4-6 blocks: iw1 19-23, iw2 36 (103-122), hiw 34.9 on average."
echo "The authors' planners, 4-8 blocks: iw1 36-43, iw2 75 (394-413), hiw 73.0 (128.5) on average."

if [ $mode = quick ]; then
  sweep breakout hiw.main 1-2 --env=BreakoutNoFrameskip-v4 --preset={pi_hiw,fast} \
    --max_interactions=50000
  plot breakout --points=4
  echo "The authors' code scores 3.5 and 3.2 over its first 50,000 interactions."
else
  sweep mazes hiw.main 1-5 --env={GE_MazeKeyDoor-v2,GE_MKDL-v0} --preset={pi_iw,pi_iw_plus,pi_hiw} \
    --downsampling_tiles_w=3 --downsampling_tiles_h=3
  plot mazes
  echo "The authors' code scores 0.75 and 0.60 in GE_MazeKeyDoor-v2, from 50,000 to 100,000 interactions."
  sweep large_maze hiw.main 1-5 --env=GE_MKDXL-v0 --preset={pi_iw,pi_iw_plus,pi_hiw} \
    --downsampling_tiles_w=4 --downsampling_tiles_h=4
  plot large_maze

  atari=(1-5 --preset=atari --env={Breakout,MontezumaRevenge,PrivateEye,Pong}NoFrameskip-v4)
  sweep atari hiw.main "${atari[@]}" --hierarchical={True,False}
  sweep atari hiw.main "${atari[@]}" --hierarchical=False \
    --compute_value=False --use_value=False --tree_policy_counts_temp=None
  plot atari
  echo "The paper's pi-IW, pi-IW+ and pi-HIW, as O'Toole et al. quote them: Breakout 92, 108, 253;"
  echo "Montezuma's Revenge 0, 810, 5276; Private Eye 452, 1766, 29549; Pong -20.4, 2.1, -9.7."
fi
