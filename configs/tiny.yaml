# The whole harness in a minute on a CPU, after: tdenoise render datasets/tiny.yaml -o datasets/clips/tiny
model:
  architecture: kpcn
  options: {widths: [16, 24], state: 4, steps: [1, 2, 4]}
  learning_rate: 0.01
  warmup_steps: 10
data:
  train: [datasets/clips/tiny]
  lanes: 4
  window: 3
  episodes: [1, 2]
  crop: 32
  steps_per_epoch: 100
trainer:
  default_root_dir: runs/tiny
  accelerator: cpu
  max_steps: 200
  log_every_n_steps: 10
