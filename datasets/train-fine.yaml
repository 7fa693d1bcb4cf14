# High sample counts, with references to match.
split: train
seed: 3
clips: 120
frames: 4
renders: 2
spp: {16: 0.4, 64: 0.6}
reference_spp: 256
