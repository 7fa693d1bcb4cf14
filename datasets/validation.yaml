# Scenes that no training recipe can produce, with cleaner references.
split: validation
clips: 32
width: 128
height: 128
frames: 8
renders: 1
reference_spp: 512
