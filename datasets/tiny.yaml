# A few small clips, to try the pipeline on a CPU.
split: train
seed: 1
clips: 4
width: 48
height: 48
frames: 4
renders: 2
spp: {1: 1, 4: 2}
reference_spp: 16
