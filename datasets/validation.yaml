# Scenes that no training recipe can produce, with cleaner references.
split: validation
clips: 16
frames: 8
renders: 1
spp: {1: 0.15, 4: 0.7, 16: 0.15}
reference_spp: 256
reference_frames: [1, 7, 8]
