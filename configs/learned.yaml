model:
  architecture: svgf
  learning_rate: 0.06
  warmup_steps: 10
  energy_weight: 4.0
  first_weight: 1.0
data:
  train: [datasets/clips/train]
  validation: [datasets/clips/validation]
  lanes: 12
  episodes: [2]
  pool: 300
  steps_per_epoch: 250
trainer:
  default_root_dir: runs/learned
  max_steps: 250
  log_every_n_steps: 10
