model:
  architecture: svgf
  options: {refined: true}
  learning_rate: 0.05
  warmup_steps: 10
  flicker_weight: 0.1
  energy_weight: 4.0
  first_weight: 0.3
data:
  train: [datasets/clips/train-fresh]
  lanes: 8
  window: 12
  episodes: [1]
  crop: 48
  steps_per_epoch: 200
  chances: {cut: 0, fade: 0, missing_guide: 0, color_only: 0, rough_motion: 0, high_samples: 0, converged: 0}
trainer:
  default_root_dir: runs/learned
  max_steps: 200
  log_every_n_steps: 10
