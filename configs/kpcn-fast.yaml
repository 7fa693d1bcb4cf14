model:
  architecture: kpcn
  options: {widths: [32, 64, 96, 96], state: 16, steps: [1, 3, 9, 1]}
  learning_rate: 0.0028
  compile: true
data:
  train: [datasets/clips/train, datasets/clips/train-long, datasets/clips/train-fine]
  validation: [datasets/clips/validation]
  compile: true
trainer:
  default_root_dir: runs/kpcn-fast
  precision: bf16-mixed
  max_steps: 6500
