# How a two-way run joins past and future. The network stays as it is.
model:
  start_from: kpcn
  merge: {widths: [48, 80, 112], steps: [1, 2, 4]}
  learning_rate: 0.002
  warmup_steps: 100
  first_weight: 1
  compile: true
data:
  train: [datasets/clips/train, datasets/clips/train-long, datasets/clips/train-centred]
  teacher: kpcn
  lanes: 24
  reuse: 12
  window: 12
  episodes: [1]
  steps_per_epoch: 240
  chances: {fade: 0.08, quiet: 0.13, high_samples: 0.04}
  compile: true
trainer:
  default_root_dir: runs/merge
  precision: bf16-mixed
  max_steps: 3000
