"""Random animated scenes, rendered into training clips or EXR shots.

`rooms` and `outdoors` furnish a `World` in NumPy, `camera` and `habits` choose how it is seen, `tracer` renders it,
`generate` joins these into one clip, and `batch` fills a folder from a `Recipe`. Lengths are metres, z is up and
time is counted in frames.
"""
