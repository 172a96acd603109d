"""examples/faces.py, with OpenCV and LiteRT as its oracle."""

from benchmarks.vision import faces


def test_one_model_finds_any_number_of_faces_without_the_reference(corpus):
    frames = {count: faces.frame_with(count) for count in (1, 0, 5)}
    model = faces.EXAMPLE.face_finder(*(corpus / name for name in faces.MODELS)).compile(frames[0])
    rival = faces.Rival()
    for count, frame in frames.items():
        faces.assert_same_faces(model(frame), rival(frame), count)
    assert {node.backend for node in model.explain().nodes} == {"neon"}
    # The detector's input comes from the sampled pixels alone.
    assert any(node.kernel.startswith("strips(pick") for node in model.explain().nodes)
