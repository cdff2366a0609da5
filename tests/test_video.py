import csv
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.examples import swaying, write_clip
from mien import MienError
from mien.detection import MTCNN
from mien.images import load_image, shrink_to
from mien.video import FaceFollower, annotate_video
from mien.video.clip import Timeline
from mien.video.tracking import Smoother, Tracker

from .helpers import mien

rates = st.sampled_from([10, 15, 30, 60])


def box_at(x, y=100):
    return [x, y, x + 60, y + 70]


@given(rates, st.floats(60, 250), st.integers(0, 99))
def test_crossing_faces_keep_their_numbers(rate, speed, seed):
    tracker, random = Tracker(), np.random.default_rng(seed)
    for time in np.arange(-1.5, 1.5, 1 / rate):
        boxes = np.array([box_at(speed * time), box_at(-speed * time)]) + random.normal(
            0, 1, (2, 4)
        )
        is_hidden = abs(speed * time) < 20
        numbers = tracker.update(boxes[:1] if is_hidden else boxes, time)
    assert numbers == [1, 2]


@given(rates, st.floats(0, 150), st.booleans())
def test_a_gap_of_a_second_keeps_the_number_and_a_long_one_does_not(rate, speed, stops):
    tracker = Tracker()
    for frame in range(rate + 1):
        tracker.update(np.array([box_at(speed * frame / rate)], float), frame / rate)
    back = np.array([box_at(speed if stops else speed * 2)], float)
    assert tracker.update(back, 2 + 1 / rate) == [1]
    assert tracker.update(back, 5) == [2]


@given(rates)
def test_smoothing_ignores_a_blip_and_follows_a_change(rate):
    calm, glad = np.array([0.8, 0.2]), np.array([0.3, 0.7])
    smoother = Smoother(calm, 0)
    assert smoother.update(glad, 1 / rate).argmax() == 0
    for frame in range(2, rate + 1):
        smoother.update(calm, frame / rate)
    shown = [smoother.update(glad, 1 + frame / rate).argmax() for frame in range(1, rate // 2 + 1)]
    assert shown[-1] == 1


def test_a_close_call_does_not_flicker():
    smoother = Smoother(np.array([0.51, 0.49]), 0)
    raw = [np.array([0.4, 0.6]), np.array([0.6, 0.4])] * 30
    assert {smoother.update(chances, (n + 1) / 30).argmax() for n, chances in enumerate(raw)} == {0}


@pytest.fixture(scope="module")
def frames(group):
    return list(swaying(group[:, :756], (400, 240), 20))


def test_a_false_face_in_one_frame_gets_no_number(recognizer, real_data, tmp_path):
    family = load_image(real_data("photos") / "photos/family.jpg")
    clip = write_clip(tmp_path / "clip.mp4", list(swaying(family, (1280, 720), 150)))
    assert list(annotate_video(recognizer, clip).spells) == [1, 2, 3, 4]


def test_a_doubtful_face_counts_from_its_second_sighting(recognizer, frames, monkeypatch):
    monkeypatch.setattr("mien.video.follower.MTCNN", replace(MTCNN, sure=1.0))
    follower = FaceFollower(recognizer)
    seen = [list(follower.update(frame, number / 10)) for number, frame in enumerate(frames)]
    assert seen == [[]] + [[1, 2]] * 19


def test_the_follower_keeps_numbers_through_empty_frames(recognizer, frames):
    follower, blank = FaceFollower(recognizer), np.zeros_like(frames[0])
    shown = [*frames[:8], *[blank] * 8, *frames[8:]]
    seen = [follower.update(frame, number / 10) for number, frame in enumerate(shown)]
    assert [list(faces) for faces in seen] == [[1, 2]] * 8 + [[]] * 8 + [[1, 2]] * 12
    assert {faces[1].emotion for faces in seen if faces} == {"Happiness"}


def record(path, frames, stamps, video_codec, sound_codec, rotation=0):
    """A clip as a phone or a browser makes one: uneven timing, sound, perhaps on its side."""
    with av.open(str(path), "w") as file:
        video = file.add_stream(video_codec, rate=30)
        video.codec_context.height, video.codec_context.width = np.rot90(
            frames[0], -rotation // 90
        ).shape[:2]
        video.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            video.set_display_rotation(rotation)
        sound = file.add_stream(sound_codec, rate=48_000, layout="mono")
        tone = np.sin(np.arange(48_000, dtype=np.float32) * 2 * np.pi * 440 / 48_000)[None] / 2
        samples = av.AudioFrame.from_ndarray(tone, "fltp", "mono")
        samples.sample_rate, samples.pts = 48_000, 0
        file.mux([*sound.encode(samples), *sound.encode()])
        for picture, stamp in zip(frames, stamps, strict=True):
            frame = av.VideoFrame.from_ndarray(np.rot90(picture, -rotation // 90).copy(), "rgb24")
            frame.pts, frame.time_base = stamp, Fraction(1, 1000)
            file.mux(video.encode(frame))
        file.mux(video.encode())


@pytest.mark.parametrize(
    ("name", "codecs", "rotation"),
    [
        ("a.mp4", ("libx264", "aac"), 0),
        ("a.MOV", ("libx265", "aac"), -90),
        ("a.webm", ("libvpx", "libopus"), 0),
    ],
)
def test_clips_keep_their_timing_and_sound(tmp_path, frames, name, codecs, rotation):
    stamps = np.cumsum([0] + [33, 67] * 9 + [33]).tolist()
    record(tmp_path / name, frames, stamps, *codecs, rotation)
    out, table = tmp_path / "out.mp4", tmp_path / "out.csv"
    assert mien("video", tmp_path / name, "--out", out, "--table", table).exit_code == 0

    with table.open() as file:
        rows = [row for row in csv.DictReader(file) if row["track"] == "1"]
    assert [(int(row["frame"]), row["emotion"]) for row in rows] == [
        (n, "Happiness") for n in range(20)
    ]
    assert [1000 * float(row["time"]) for row in rows] == pytest.approx(stamps, abs=2)
    with av.open(str(out)) as file:
        assert [stream.codec_context.name for stream in file.streams] == ["h264", "aac"]
        written = list(file.decode(video=0))
    assert (written[0].width, written[0].height, written[0].rotation) == (400, 240, 0)
    assert [1000 * frame.time for frame in written] == pytest.approx(stamps, abs=10)
    with av.open(str(out)) as file:
        heard = np.concatenate([part.to_ndarray()[0] for part in file.decode(audio=0)])
    assert len(heard) == pytest.approx(48_000, abs=3000)
    assert np.abs(np.fft.rfft(heard, 48_000)).argmax() == pytest.approx(440, abs=2)


def test_cancelling_leaves_nothing_and_spares_the_old_file(recognizer, frames, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", frames)
    (tmp_path / "out.mp4").write_text("earlier result")

    def cancel(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        annotate_video(recognizer, clip, tmp_path / "out.mp4", tmp_path / "t.csv", progress=cancel)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clip.mp4", "out.mp4"]
    assert (tmp_path / "out.mp4").read_text() == "earlier result"


def test_a_clip_without_faces_is_ordinary(recognizer, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", [np.zeros((51, 77, 3), np.uint8)] * 3)
    timeline = annotate_video(recognizer, clip, tmp_path / "out.mp4")
    assert (timeline.frames, timeline.spells) == (3, {})


def test_bad_clips_are_refused(recognizer, frames, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", [shrink_to(frame, 100) for frame in frames])
    (tmp_path / "text.mp4").write_text("no video")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile clip.mp4\n")
    for name, message in [("text", "damaged"), ("list", "damaged"), ("gone", "no such file")]:
        with pytest.raises(MienError, match=message):
            annotate_video(recognizer, tmp_path / f"{name}.mp4", tmp_path / "out.mp4")
    with pytest.raises(MienError, match="different files"):
        annotate_video(recognizer, clip, clip)


def test_a_spell_is_doubtful_if_most_of_its_frames_are(recognizer, group):
    sure, timeline = replace(recognizer.analyze(group)[0], small=False, unsure=False), Timeline()
    for frame in range(10):
        faces = {1: replace(sure, unsure=frame < 4), 2: replace(sure, small=frame < 6)}
        timeline.add(frame / 10, 0.1, faces)
    assert [spell.is_doubtful for (spell,) in timeline.spells.values()] == [False, True]
