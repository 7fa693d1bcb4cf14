# How a two-way run joins past and future. The network stays as it is.
model:
  start_from: kpcn
  merge: {widths: [32, 48, 64], steps: [1, 2, 4]}
  learning_rate: 0.0015
  warmup_steps: 30
  first_weight: 1
data:
  train: [datasets/clips/train-both]
  teacher: kpcn
  lanes: 4
  reuse: 8
  window: 12
  episodes: [1]
  crop: 64
  steps_per_epoch: 500
  chances: {cut: 0.1, fade: 0.08}
trainer:
  default_root_dir: runs/merge
  precision: bf16-mixed
  max_steps: 3000
