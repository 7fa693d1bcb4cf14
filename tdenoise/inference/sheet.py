"""A contact sheet of a frame: its guides, the warp error and the history's validity."""

from pathlib import Path

import cv2
import torch
import torch.nn.functional as F
from torch import Tensor

from tdenoise import ops
from tdenoise.frame import Frame, History
from tdenoise.inference.glance import motion_of, thinned, valid_taps
from tdenoise.io.atomic import write_atomically
from tdenoise.ops import tone

_PANEL_WIDTH = 480


def write_sheets(path: Path, sheets: list[Tensor]) -> None:
    """Write the sheets below one another as a PNG."""
    width = max(sheet.shape[-1] for sheet in sheets)
    image = torch.cat([F.pad(sheet, (0, width - sheet.shape[-1])) for sheet in sheets], 1)
    write_image(path, image)


def write_image(path: Path, image: Tensor, *options: int) -> None:
    """Write `[3, H, W]` from 0 to 1 in the format that the suffix names, with OpenCV's `options`."""
    pixels = (255 * image.flip(0).permute(1, 2, 0)).round().byte().contiguous().numpy()
    _, encoded = cv2.imencode(path.suffix, pixels, options)
    write_atomically(path, [encoded.tobytes()])


@torch.no_grad()
def draw_sheet(frame: Frame, past: Frame | None) -> Tensor:
    """Two rows of four captioned panels. What is missing stays black."""
    step = -(-frame.color.shape[-1] // (2 * _PANEL_WIDTH))
    frame, past = thinned(frame, step), past and thinned(past, step)
    scale = 4 * ops.brightness(frame.color)
    panels = {"colour": tone(frame.color / scale), "albedo": frame.albedo}
    panels["normal"] = None if frame.normal is None else frame.normal / 2 + 0.5
    panels["depth"] = None if frame.depth is None else frame.depth / frame.depth.max()
    panels["motion"] = None if frame.motion is None else F.pad(frame.motion, (0, 0, 0, 0, 0, 1)) / 8 + 0.5
    panels |= dict.fromkeys(("error without motion", "warp error", "valid history"))
    if past is not None:
        panels |= _temporal_panels(frame, past, scale)
    cells = [_captioned(torch.zeros_like(frame.color) if x is None else x, name) for name, x in panels.items()]
    return torch.cat([torch.cat(cells[:4], -1), torch.cat(cells[4:], -1)], -2)


def _temporal_panels(frame: Frame, past: Frame, scale: Tensor) -> dict[str, Tensor | None]:
    """The errors are the albedo's, or else the blurred colour's. Validity is judged as `svgf` does."""
    if frame.albedo is None or past.albedo is None:
        now, then = (tone(ops.box_mean(each.color, 1) / scale) for each in (frame, past))
    else:
        now, then = frame.albedo, past.albedo
    before, taps = History.of(past, {"image": then}).aligned_to(frame), valid_taps(frame, past)
    if before is None or taps is None:
        return {}
    return {
        "error without motion": 4 * (now - before["image"]).abs(),
        "warp error": 4 * (now - ops.warp(before["image"], motion_of(frame))).abs(),
        "valid history": taps.sum(1, keepdim=True),
    }


def _captioned(image: Tensor, caption: str) -> Tensor:
    height, width = image.shape[-2:]
    size = (min(max(height * _PANEL_WIDTH // width, 1), 2 * _PANEL_WIDTH), _PANEL_WIDTH)
    bar = cv2.putText(
        torch.zeros(24, _PANEL_WIDTH).byte().numpy(), caption, (6, 17), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 255
    )
    panel = F.interpolate(image.clamp(0, 1), size, mode="area")[0].expand(3, -1, -1)
    return torch.cat([(torch.from_numpy(bar) / 255).expand(3, -1, -1), panel], 1)
