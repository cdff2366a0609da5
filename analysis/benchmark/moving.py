"""Streams and clips through Python."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from mien import Recognizer
from mien.images import Pixels, load_image, to_jpeg
from mien.storage import data_folder
from mien.video import FaceFollower, annotate_video

from ..examples import swaying, write_clip
from .fer_peer import fer_pipeline
from .timing import milliseconds


def one_face_frames() -> list[Pixels]:
    return list(
        swaying(
            load_image(data_folder() / "photos/portrait-7mp.jpg")[::3, ::3].copy(), (640, 480), 120
        )
    )


def video() -> dict[str, Any]:
    recognizer, frames = Recognizer(), one_face_frames()

    def follow() -> None:
        follower = FaceFollower(recognizer)
        for number, frame in enumerate(frames):
            assert len(follower.update(frame, number / 30)) == 1

    family = list(swaying(load_image(data_folder() / "photos/family.jpg"), (1280, 720), 150))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clip = write_clip(folder / "clip.mp4", family)

        def annotate() -> None:
            timeline = annotate_video(recognizer, clip, folder / "out.mp4", folder / "out.csv")
            assert len(timeline.spells) == 4

        results = {
            "640x480, one face, frames a second": 1000 * len(frames) / milliseconds(follow),
            "720p, four faces, file to file, ms a frame": milliseconds(annotate, 3, False)
            / len(family),
        }
    with fer_pipeline() as peers:  # only now: loading it would slow the timings above
        for peer, analyze in peers.items():
            still = partial(analyze, to_jpeg(family[0]))
            results[f"720p, {peer}, analysis only, ms a frame"] = milliseconds(still, 10)
    return results
