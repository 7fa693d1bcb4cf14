# For the merge: references where a frame has only a future, and where it has both sides.
split: train
seed: 5
clips: 160
frames: 13
renders: 1
spp: {1: 0.12, 2: 0.12, 4: 0.55, 8: 0.1, 16: 0.07, 64: 0.04}
reference_spp: 64
reference_frames: [1, 7, 8]
zoom: [1.5, 8]
chances: {moving_objects: 0.7, moving_light: 0.4, light_switch: 0.2}
