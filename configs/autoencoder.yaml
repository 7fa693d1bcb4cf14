model:
  architecture: autoencoder
  options: {widths: [64, 96, 128, 160], state: 16}
  compile: true
data:
  train: [datasets/clips/train, datasets/clips/train-long, datasets/clips/train-fine]
  validation: [datasets/clips/validation]
  compile: true
trainer:
  default_root_dir: runs/autoencoder
  precision: bf16-mixed
  max_steps: 6500
