# Whole frames with passes, for the figures of `relax` and of the motion of shadows and reflections.
split: test
clips: 4
format: exr
width: 224
height: 126
frames: 12
spp: {4: 1}
reference_spp: 128
reference_frames: [1, 11, 12]
zoom: [1, 1.5]
speed: [1, 6]
passes: true
glossy: true
chances: {interior: 0.3, night: 0, sun: 1, moving_objects: 1, moving_light: 0, light_switch: 0, still_camera: 0,
  fixed_seed: 0, fog: 0, hair: 0, depth_of_field: 0, motion_blur: 0}
