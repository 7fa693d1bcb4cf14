"""EXR sequences in any known layout, as frames in our conventions.

>>> shot = open_shot("renders/shot.####.exr")
>>> for number, frame in zip(shot.numbers, shot):
...     write_frame(f"plain/shot.{number:04d}.exr", frame)
"""

from tdenoise.io.discovery import find_shots, open_shot
from tdenoise.io.plain import write_frame
from tdenoise.io.shot import Shot

__all__ = ["Shot", "find_shots", "open_shot", "write_frame"]
