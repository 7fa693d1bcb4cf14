# Small clips that a CPU can render, for configs/kpcn-quiet.yaml.
split: train
seed: 11
clips: 230
width: 80
height: 80
frames: 5
renders: 3
spp: {1: 0.08, 2: 0.07, 4: 0.5, 8: 0.1, 16: 0.15, 32: 0.1}
reference_spp: 64
zoom: [2, 15]
