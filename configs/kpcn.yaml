model:
  architecture: kpcn
  options: {widths: [64, 128, 160, 160], state: 16, steps: [1, 2, 4, 8, 1], decoders: 1}
  learning_rate: 0.0013
  decay_share: 0.85
  compile: true
data:
  train: [datasets/clips/train, datasets/clips/train-long, datasets/clips/train-fine, datasets/clips/train-centred]
  validation: [datasets/clips/validation]
  teacher: kpcn
  lanes: 32
  chances: {quiet: 0.13, high_samples: 0.06}
  compile: true
trainer:
  default_root_dir: runs/kpcn
  precision: bf16-mixed
  max_steps: 14000
