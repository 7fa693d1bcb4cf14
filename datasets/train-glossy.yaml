# For `relax`: polished scenes, with their light split into passes.
split: train
seed: 6
clips: 40
width: 96
height: 96
frames: 8
renders: 1
spp: {2: 0.1, 4: 0.8, 8: 0.1}
reference_spp: 64
reference_frames: [1, 7, 8]
zoom: [2, 6]
speed: [0.3, 12]
passes: true
glossy: true
chances: {interior: 0.45, sun: 0.8, moving_light: 0.4, light_switch: 0.25, fixed_seed: 0, fog: 0}
