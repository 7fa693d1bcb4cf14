# As train-small.yaml, with the aliasing that Cycles has at its lowest sample counts.
split: train
seed: 12
clips: 50
width: 80
height: 80
frames: 5
renders: 3
spp: {1: 0.55, 2: 0.15, 4: 0.3}
reference_spp: 64
zoom: [2, 15]
centred: true
chances: {splat: 0, box_filter: 0}
