# For `learned`: a history that really ages, new noise in every frame, which a measured variance needs, and dense detail.
split: train
seed: 4
clips: 48
frames: 12
renders: 2
spp: {2: 0.1, 4: 0.7, 8: 0.1, 16: 0.1}
reference_spp: 64
reference_frames: [1, 2, 11, 12]
zoom: [1.5, 5]
chances: {fixed_seed: 0}
