# Longer clips, whose history ages as it does in a real shot.
split: train
seed: 2
clips: 150
frames: 12
renders: 2
spp: {1: 0.1, 2: 0.1, 4: 0.7, 16: 0.1}
reference_spp: 64
chances: {moving_objects: 0.7, moving_light: 0.4}
