model:
  architecture: kpcn
  options: {widths: [64, 128, 160, 160], state: 16, steps: [1, 2, 4, 8, 1]}
  compile: true
data:
  train: [datasets/clips/train, datasets/clips/train-long, datasets/clips/train-fine]
  validation: [datasets/clips/validation]
  compile: true
trainer:
  default_root_dir: runs/kpcn
  precision: bf16-mixed
  max_steps: 14000
