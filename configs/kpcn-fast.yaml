model:
  architecture: kpcn
  options: {widths: [32, 64, 96, 96], state: 16, steps: [1, 3, 9, 1], decoders: 1}
  learning_rate: 0.0016
  decay_share: 0.85
  compile: true
data:
  train: [datasets/clips/train, datasets/clips/train-long, datasets/clips/train-fine, datasets/clips/train-centred]
  validation: [datasets/clips/validation]
  teacher: kpcn
  lanes: 32
  chances: {quiet: 0.1, high_samples: 0.06}
  compile: true
trainer:
  default_root_dir: runs/kpcn-fast
  precision: bf16-mixed
  max_steps: 6500
