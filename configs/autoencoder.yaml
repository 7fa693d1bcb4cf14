model:
  architecture: autoencoder
  options: {widths: [32, 64, 96, 96], state: 16}
  learning_rate: 0.002
  compile: true
data:
  train: [datasets/clips/train, datasets/clips/train-long, datasets/clips/train-fine, datasets/clips/train-centred]
  validation: [datasets/clips/validation]
  teacher: kpcn
  lanes: 32
  chances: {quiet: 0.05, high_samples: 0.06}
  compile: true
trainer:
  default_root_dir: runs/autoencoder
  precision: bf16-mixed
  max_steps: 6500
