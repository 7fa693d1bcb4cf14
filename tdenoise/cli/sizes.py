"""Sizes of frames, as users write them."""

import re
from argparse import ArgumentTypeError

SIZES = {"256": (256, 256), "720p": (1280, 720), "1080p": (1920, 1080), "4k": (3840, 2160), "8k": (7680, 4320)}


def frame_size(text: str) -> tuple[int, int]:
    """The width and height."""
    if match := re.fullmatch(r"([1-9]\d*)[x×]([1-9]\d*)", text):
        return int(match[1]), int(match[2])
    if text.lower() not in SIZES:
        raise ArgumentTypeError(f"{text!r} is neither WIDTHxHEIGHT nor one of {', '.join(SIZES)}")
    return SIZES[text.lower()]
