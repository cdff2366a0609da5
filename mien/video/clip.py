"""Annotate a video file, frame by frame, so that memory does not grow with its length."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from mien.draw import annotate
from mien.errors import ImageError, MienError
from mien.face import Face, table_columns
from mien.images import Pixels
from mien.recognizer import Recognizer
from mien.storage import replacing
from mien.tables import csv_line
from mien.video.follower import FaceFollower
from mien.video.writer import Mp4Writer

_MOST_PIXELS = 4096 * 2304
# Playlists are left out: they would make FFmpeg open other files and addresses.
_CONTAINERS = "mov,mp4,matroska,webm,avi"
_TURNS = {
    90: cv2.ROTATE_90_COUNTERCLOCKWISE,
    180: cv2.ROTATE_180,
    270: cv2.ROTATE_90_CLOCKWISE,
}


@dataclass
class Spell:
    """A stretch of time in which one face kept one label."""

    emotion: str
    start: float
    end: float
    doubt: float = 0.0  # the seconds in which the face was small or the model unsure

    @property
    def is_doubtful(self) -> bool:
        return self.doubt > (self.end - self.start) / 2


@dataclass
class Timeline:
    frames: int = 0
    seconds: float = 0.0
    spells: dict[int, list[Spell]] = field(default_factory=dict)  # by track

    def add(self, time: float, length: float, faces: dict[int, Face]) -> None:
        for track, face in faces.items():
            spells = self.spells.setdefault(track, [])
            if spells and spells[-1].emotion == face.emotion and spells[-1].end == self.seconds:
                spells[-1].end = time + length
            else:
                spells.append(Spell(face.emotion, time, time + length))
            if face.warnings:
                spells[-1].doubt += length
        self.frames, self.seconds = self.frames + 1, time + length


def annotate_video(
    recognizer: Recognizer,
    clip: str | Path,
    out: str | Path | None = None,
    table: str | Path | None = None,
    *,
    only: Sequence[str] | str | None = None,
    progress: Callable[[float, float | None], object] | None = None,
) -> Timeline:
    """Write the annotated MP4 to `out` and a row per face and frame to `table`.

    `progress` gets the seconds done and in all. If it raises, as to cancel, nothing is written.
    """
    out, table = (Path(path) if path else None for path in (out, table))
    steps = annotating(recognizer, Path(clip), out, table, only)
    with closing(steps):
        for timeline, duration in steps:
            if progress:
                progress(timeline.seconds, duration)
    return timeline


def annotating(
    recognizer: Recognizer,
    clip: Path,
    out: Path | None,
    table: Path | None,
    only: Sequence[str] | str | None = None,
) -> Generator[tuple[Timeline, float | None], None, None]:
    """`annotate_video` a frame at a time: yields the timeline so far and the clip's duration."""
    paths = [path.resolve() for path in (clip, out, table) if path]
    if len(set(paths)) < len(paths):
        raise MienError("The clip, the annotated clip and the table must be different files.")
    follower, timeline = FaceFollower(recognizer), Timeline()
    try:
        with ExitStack() as stack:
            source = stack.enter_context(_open(clip))
            video, sound = source.streams.video[0], _sound_of(source)
            guess = video.guessed_rate or 30
            rate = Fraction(guess.numerator, guess.denominator)
            duration = source.duration / av.time_base if source.duration else None
            writer, rows = None, None
            if table:
                scratch = stack.enter_context(replacing(table))
                rows = stack.enter_context(scratch.open("w", encoding="utf-8", newline=""))
                rows.write(csv_line(["frame", "time", "track", *table_columns(recognizer.labels)]))
            if out:
                scratch = stack.enter_context(replacing(out))
                writer = stack.enter_context(closing(Mp4Writer(scratch, rate, sound)))

            start = None
            for frame in _frames(source, video, sound, writer):
                stamp = float(timeline.frames / rate if frame.time is None else frame.time)
                start = stamp if start is None else start
                time, picture = stamp - start, _upright(frame, clip)
                faces = follower.update(picture, time, only)
                if rows:
                    for track, face in faces.items():
                        rows.write(
                            csv_line([timeline.frames, round(time, 4), track, *face.to_row()])
                        )
                if writer:
                    drawn = annotate(picture, list(faces.values()), numbers=list(faces))
                    writer.write_frame(drawn, stamp)
                timeline.add(time, float(1 / rate), faces)
                yield timeline, duration
            if timeline.frames == 0:
                raise ImageError(f"{clip.name} has no frames.")
            if writer:
                writer.finish()
    except av.FFmpegError as error:
        raise ImageError(
            f"{clip.name} is damaged, or not an MP4, MOV, WebM or AVI video."
        ) from error


def _open(clip: Path) -> av.container.InputContainer:
    if not clip.is_file():
        raise ImageError(f"Cannot read {clip}: no such file.")
    source = av.open(str(clip.resolve()), container_options={"format_whitelist": _CONTAINERS})
    if not source.streams.video or source.streams.video[0].codec_context is None:
        source.close()
        raise ImageError(f"{clip.name} has no picture that can be decoded.")
    return source


def _sound_of(source: av.container.InputContainer) -> av.AudioStream | None:
    # Phones add spatial sound tracks that nothing else decodes.
    return next((stream for stream in source.streams.audio if stream.codec_context), None)


def _frames(
    source: av.container.InputContainer,
    video: av.VideoStream,
    sound: av.AudioStream | None,
    writer: Mp4Writer | None,
) -> Iterator[av.VideoFrame]:
    """The pictures in order; the sound in between goes straight to `writer`."""
    for packet in source.demux([video, sound] if sound and writer else [video]):
        if packet.stream is video:
            yield from video.decode(packet)
        elif writer:
            writer.write_sound(packet)


def _upright(frame: av.VideoFrame, clip: Path) -> Pixels:
    if frame.width * frame.height > _MOST_PIXELS:
        raise ImageError(f"{clip.name} is larger than 4K.")
    picture = np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)
    turn = _TURNS.get(round(frame.rotation / 90) % 4 * 90)
    return picture if turn is None else np.asarray(cv2.rotate(picture, turn))
