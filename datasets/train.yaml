# Most of what the shipped models learn from. Short clips with cheap references buy more scenes for the time.
split: train
clips: 1400
frames: 6
spp: {1: 0.12, 2: 0.12, 4: 0.55, 8: 0.1, 16: 0.07, 32: 0.04}
reference_spp: 64
