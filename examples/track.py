"""Follow corners from frame to frame, and draw their tracks on the last one.

python examples/track.py [FRAME ...] [-o OUT]

Frames are pictures of one size, or an animation such as a GIF. Given one still photo, this moves it about.
Given nothing, it draws its own frames.
"""

import argparse
import itertools

import numpy as np
from PIL import Image, ImageDraw, ImageOps, ImageSequence

import lanewise as lw
from lanewise import vision

MAX_TRACKS = 300
SPACING = 12  # In pixels, between the starts of tracks.
MADE_FRAMES = 12


@lw.jit
def find_corners(grey):
    return vision.fast_corners(vision.gaussian(grey, 3), threshold=8)[:, :2]


@lw.jit
def follow(previous, current, points):
    """Where the points go, and which to trust: followed backwards, those come to where they were."""
    moved, found = vision.optical_flow(previous, current, points)
    returned, found_again = vision.optical_flow(current, previous, moved)
    return moved, found & found_again & (abs(returned - points).max(1) < 1)


def topped_up(tracks, grey):
    """Starts tracks at the strongest corners, with at most one track in each square of a grid."""
    taken = {(x // SPACING, y // SPACING) for *_, (x, y) in tracks}
    tracks = list(tracks)
    for x, y in find_corners(grey).tolist():
        if len(tracks) < MAX_TRACKS and (square := (x // SPACING, y // SPACING)) not in taken:
            taken.add(square)
            tracks.append([(x, y)])
    return tracks


def tracks_through(frames):
    """The last of the RGB frames, and the tracks that reach it. Each is a list of (x, y)."""
    tracks, previous = [], None
    for frame in frames:
        current = vision.convert_color(frame, "rgb", "gray")
        if previous is not None:
            if len(tracks) < MAX_TRACKS // 2:
                tracks = topped_up(tracks, previous)
            points = np.array([track[-1] for track in tracks], np.float32).reshape(-1, 2)
            moved, trusted = follow(previous, current, points)
            tracks = [[*tracks[at], tuple(moved[at].tolist())] for at in np.flatnonzero(trusted)]
        previous = current
    return frame, tracks


def read_frames(paths):
    for path in paths:
        with Image.open(path) as file:
            # A phone's JPEG may hold a second picture, such as a depth map, which is not a frame.
            for frame in [file] if file.format == "MPO" else ImageSequence.Iterator(file):
                yield np.asarray(ImageOps.exif_transpose(frame).convert("RGB"))


def in_motion(frames):
    """The frames themselves, or a single one moved about."""
    first, second = next(frames), next(frames, None)
    return moved_about(first) if second is None else itertools.chain([first, second], frames)


def moved_about(photo):
    """Frames in which a photo turns and grows about its centre, and drifts to the right."""
    height, width = photo.shape[:2]
    for time in range(MADE_FRAMES):
        turn = np.exp(time * (0.004 + 0.008j))
        shift = (1 - turn) * complex(width, height) / 2 + time
        matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
        yield vision.warp_affine(photo, matrix, (height, width), border="reflect")


def drawn_photo():
    photo, random = Image.new("RGB", (640, 400), (40, 45, 60)), np.random.default_rng(0)
    for x, y, radius, sides, turn in random.integers(
        (0, 0, 12, 3, 0), (640, 400, 40, 6, 90), (45, 5)
    ).tolist():
        colour = tuple(random.integers(70, 200, 3).tolist())
        ImageDraw.Draw(photo).regular_polygon((x, y, radius), sides, turn, colour)
    return np.asarray(photo)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("frames", nargs="*")
    parser.add_argument("-o", "--out", default="tracks.png")
    given = parser.parse_args()

    try:
        frames = in_motion(read_frames(given.frames)) if given.frames else moved_about(drawn_photo())
        last, tracks = tracks_through(frames)
    except (OSError, lw.Error) as error:
        parser.error(str(error))
    picture = Image.fromarray(last)
    pen = ImageDraw.Draw(picture)
    for track in tracks:
        pen.line(track, "yellow", 1 + max(picture.size) // 1000)
        x, y = track[-1]
        pen.ellipse((x - 2, y - 2, x + 2, y + 2), "red")
    picture.save(given.out)
    print(f"{len(tracks)} tracks")


if __name__ == "__main__":
    main()
