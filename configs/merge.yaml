# How a two-way run joins past and future. The network stays as it is.
model:
  start_from: kpcn
  merge: {widths: [32, 48, 64], steps: [1, 2, 4]}
  learning_rate: 0.003
  warmup_steps: 100
  first_weight: 1
data:
  train: [datasets/clips/train]
  validation: [datasets/clips/validation]
  lanes: 16
  window: 10
  episodes: [1, 1, 2]
  steps_per_epoch: 300
  chances: {cut: 0.2, fade: 0.12}
trainer:
  default_root_dir: runs/merge
  precision: bf16-mixed
  max_steps: 6000
  check_val_every_n_epoch: 5
