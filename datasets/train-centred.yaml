# The aliasing that Cycles has at its lowest sample counts.
split: train
seed: 13
clips: 90
frames: 6
spp: {1: 0.5, 2: 0.15, 4: 0.35}
reference_spp: 64
centred: true
chances: {splat: 0, box_filter: 0}
