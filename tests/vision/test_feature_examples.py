"""examples/scanner.py and examples/track.py, on pictures whose answers are known."""

import runpy
import sys

import numpy as np
import pytest
from benchmarks import corpus
from benchmarks.vision import scanner
from feature_scenes import scene
from PIL import Image


def run(name, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    return runpy.run_path(str(corpus.ROOT / "examples" / name), run_name="__main__")


@pytest.mark.parametrize("degrees", [0, 40, -25])
def test_the_scanner_finds_a_turned_page_on_a_cluttered_desk_as_opencv_does(degrees):
    turned = np.array([-130 - 190j, 130 - 190j, 150 + 190j, -150 + 190j]) * np.exp(1j * np.radians(degrees))
    corners = np.stack([turned.real + 400, turned.imag + 300], 1)
    photo = scanner.EXAMPLE.drawn_photo(scene(600, 801) // 2, corners)
    found, page = scanner.EXAMPLE.scan(photo)
    np.testing.assert_allclose(found, corners, atol=8)  # The edges take up about three reduced pixels.
    assert 0.03 < (page == 0).mean() < 0.25
    scanner.check_scan((found, page), scanner.scan_with_opencv(photo))


def test_the_scanner_takes_the_whole_of_a_photo_without_a_page(tmp_path, monkeypatch, capsys):
    Image.new("RGB", (50, 30), "white").save(tmp_path / "blank.jpg")
    run("scanner.py", monkeypatch, tmp_path / "blank.jpg", "-o", tmp_path / "out.png")
    assert "No page" in capsys.readouterr().out
    np.testing.assert_array_equal(Image.open(tmp_path / "out.png"), np.full((30, 50), 255))


def test_tracks_follow_the_frames_of_an_animation(tmp_path, monkeypatch):
    first, *rest = (
        Image.fromarray(scene(120, 160)[time : time + 100, 2 * time :][:, :140]) for time in range(4)
    )
    first.save(tmp_path / "pan.gif", save_all=True, append_images=rest)
    example = run("track.py", monkeypatch, tmp_path / "pan.gif", "-o", tmp_path / "out.png")
    assert Image.open(tmp_path / "out.png").size == (140, 100)
    _, tracks = example["tracks_through"](example["read_frames"]([tmp_path / "pan.gif"]))
    steps = np.concatenate([np.diff(track, axis=0) for track in tracks])
    assert len(steps) > 60 and np.quantile(np.abs(steps - (-2, -1)), 0.8) < 0.1
