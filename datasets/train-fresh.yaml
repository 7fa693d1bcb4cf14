# For `learned`: the scenes of train.yaml, with new noise in every frame, which a measured variance needs.
split: train
clips: 48
frames: 6
spp: {1: 0.12, 2: 0.12, 4: 0.55, 8: 0.1, 16: 0.07, 32: 0.04}
reference_spp: 64
chances: {fixed_seed: 0}
