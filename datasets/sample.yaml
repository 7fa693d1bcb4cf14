# The shot in datasets/sample.
split: test
seed: 10
clips: 1
format: exr
width: 216
height: 120
frames: 6
spp: {4: 1}
reference_spp: 512
reference_frames: [5, 6]
zoom: [1, 1]
speed: [1.5, 2.5]
mantissa_bits: 3
chances:
  interior: 1
  night: 0
  sun: 1
  fog: 0
  hair: 0
  moving_objects: 0
  moving_light: 0
  light_switch: 0
  still_camera: 0
  depth_of_field: 0
  motion_blur: 0
  fixed_seed: 0
  clamp: 1
  naive_lights: 0
  box_filter: 0
  splat: 0
  followed_guides: 1
  camera_normals: 0
  sky_motion: 1
  centre_depth: 1
  centre_motion: 1
