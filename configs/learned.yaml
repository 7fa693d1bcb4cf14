model:
  architecture: svgf
  options: {refined: true}
  learning_rate: 0.08
  warmup_steps: 10
  flicker_weight: 0.3
  energy_weight: 4.0
  first_weight: 1.0
data:
  train: [datasets/clips/train-fresh]
  lanes: 12
  crop: 48
  episodes: [2, 3]
  steps_per_epoch: 200
  chances: {cut: 0, fade: 0, missing_guide: 0, color_only: 0, rough_motion: 0, high_samples: 0.03, converged: 0}
trainer:
  default_root_dir: runs/learned
  max_steps: 200
  log_every_n_steps: 10
