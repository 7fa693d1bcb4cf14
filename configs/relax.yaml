model:
  architecture: relax
  learning_rate: 0.08
  warmup_steps: 5
  flicker_weight: 0.1
  energy_weight: 4.0
  first_weight: 0.3
data:
  train: [datasets/clips/train-glossy]
  lanes: 4
  window: 8
  episodes: [1]
  crop: 48
  steps_per_epoch: 50
  chances: {cut: 0, fade: 0, missing_guide: 0, color_only: 0, rough_motion: 0}
trainer:
  default_root_dir: runs/relax
  max_steps: 150
  log_every_n_steps: 10
