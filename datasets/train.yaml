# The clips that the shipped models learn from.
split: train
clips: 3000
width: 128
height: 128
frames: 8
renders: 4
reference_spp: 128
