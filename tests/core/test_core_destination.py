"""What `save` does to the thing that is at its path."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from core_graphs import graph_of, randoms

import lanewise as lw
from lanewise._model import saving

WEIGHTS = randoms(100_000)  # More than a pipe holds.


@pytest.fixture(scope="module")
def model():
    return lw.compile(graph_of(lambda x: x + WEIGHTS, x=WEIGHTS.shape))


@pytest.fixture
def umask_027():
    previous = os.umask(0o027)
    yield
    os.umask(previous)


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def assert_is_the_model(source):
    np.testing.assert_array_equal(lw.compile(source)(np.zeros_like(WEIGHTS)), WEIGHTS)


def test_a_new_file_gets_the_umasks_mode(model, tmp_path, umask_027):
    model.save(tmp_path / "net.lw")
    assert mode_of(tmp_path / "net.lw") == 0o640


@pytest.mark.parametrize("mode", [0o600, 0o666, 0o444], ids=oct)
def test_a_file_keeps_its_mode_and_owner(model, tmp_path, umask_027, mode):
    (path := tmp_path / "net.lw").touch()
    path.chmod(mode)
    if os.getuid() == 0:
        os.chown(path, 1234, 5678)
    before = path.stat()
    model.save(path)
    assert (mode_of(path), path.stat().st_uid, path.stat().st_gid) == (mode, before.st_uid, before.st_gid)
    assert_is_the_model(path)


def test_a_private_files_successor_is_private_while_it_is_written(model, tmp_path, umask_027, monkeypatch):
    (tmp_path / "net.lw").touch(0o600)
    modes = []
    monkeypatch.setattr(saving, "_write", lambda *_, **__: modes.extend(map(mode_of, tmp_path.iterdir())))
    model.save(tmp_path / "net.lw")
    assert modes == [0o600, 0o600]


@pytest.mark.parametrize("dangles", [False, True])
def test_a_link_is_followed(model, tmp_path, dangles):
    if not dangles:
        (tmp_path / "v1.lw").touch()
    (link := tmp_path / "latest.lw").symlink_to("v1.lw")
    model.save(link)
    assert link.is_symlink()
    assert_is_the_model(tmp_path / "v1.lw")


def test_a_named_pipe_is_written_into(model, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader, ThreadPoolExecutor() as pool:
        os.set_blocking(reader.fileno(), True)
        with open(pipe, "wb"):  # Without a writer, reading would end at once.
            received = pool.submit(reader.read)
            model.save(pipe)
        assert_is_the_model(received.result())
    assert pipe.is_fifo()


def test_a_pipe_with_no_reader_is_an_error_and_no_wait(model, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(lw.InputError, match="named pipe that nothing is reading"):
        model.save(pipe)
    assert pipe.is_fifo() and list(tmp_path.iterdir()) == [pipe]


def test_a_device_is_written_into():
    controller, terminal = os.openpty()
    with open(controller, "rb", buffering=0) as screen, open(terminal, "wb"):
        lw.compile(graph_of(lw.ops.relu, x=(1,))).save(os.ttyname(terminal))
        assert screen.read(9) == b"\x89LANEWISE"


def test_a_folder_or_a_loop_of_links_is_an_error(model, tmp_path):
    (loop := tmp_path / "loop").symlink_to("loop")
    for path in tmp_path, loop:
        with pytest.raises(lw.InputError, match="cannot save the model"):
            model.save(path)
    assert loop.is_symlink() and list(tmp_path.iterdir()) == [loop]


def test_an_interrupted_save_leaves_the_old_file(model, tmp_path, monkeypatch):
    def interrupted(stream, *_, **__):
        stream.write(b"half")
        raise KeyboardInterrupt

    (path := tmp_path / "net.lw").write_bytes(b"old")
    monkeypatch.setattr(saving, "_write", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.save(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"
