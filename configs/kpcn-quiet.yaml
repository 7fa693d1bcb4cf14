# The second stage of kpcn: it learns to remove faint noise too. A CPU is enough.
model:
  start_from: runs/kpcn/lightning_logs/version_0/model.safetensors
  learning_rate: 0.0001
  weight_decay: 0
  warmup_steps: 20
data:
  train: [datasets/clips/train-small, datasets/clips/train-centred]
  teacher: kpcn-fast
  lanes: 4
  window: 4
  episodes: [1, 2, 2, 3, 4]
  crop: 80
  steps_per_epoch: 100
  chances: {quiet: 0.35, high_samples: 0.03}
trainer:
  default_root_dir: runs/kpcn-quiet
  max_steps: 2000
