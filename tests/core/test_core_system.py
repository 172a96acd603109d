"""Files and memory, in the ways that differ between systems. Windows runs these too."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import lanewise as lw
from lanewise._limits import Limits
from lanewise.plugin import ModelFile


def test_threads_read_their_own_bytes_of_one_file_untranslated(tmp_path):
    contents = (b"\r\n\x1a\n" + bytes(range(251))) * 400
    (tmp_path / "café.bin").write_bytes(contents)
    file = ModelFile(tmp_path / "café.bin")
    offsets = range(0, 100_000, 50)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda offset: file.read(offset, 1000).tobytes(), offsets))
    assert parts == [contents[offset : offset + 1000] for offset in offsets]


def test_a_saved_model_replaces_an_older_file(tmp_path):
    weights = np.arange(5000, dtype=np.float32)
    (tmp_path / "net.lw").write_text("older")
    lw.jit(lambda x: x + weights, backends=["ref"]).compile(weights).save(tmp_path / "net.lw")
    np.testing.assert_array_equal(lw.compile(tmp_path / "net.lw")(weights), 2 * weights)
    assert [path.name for path in tmp_path.iterdir()] == ["net.lw"]


def test_the_memory_limit_is_one_that_a_process_can_reach():
    assert 1 << 28 < Limits().memory_bytes <= sys.maxsize
