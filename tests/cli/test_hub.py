"""`hf://` addresses, against a hub of the test's own."""

import hashlib
import http.server
import io
import runpy
import threading
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import onnx
import pytest
from huggingface_hub import constants, file_download, utils
from onnx import helper, numpy_helper

import lanewise as lw

FIRST, SECOND = "a" * 40, "b" * 40


class Hub(http.server.ThreadingHTTPServer):
    """Serves the repository me/net."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.commits, self.branches, self.asked = {}, {"main": FIRST}, []
        self.after_download = lambda: None


class Handler(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server
        revision, _, name = map(unquote, self.path.removeprefix("/me/net/resolve/").partition("/"))
        commit = hub.branches.get(revision, revision)
        body = hub.commits.get(commit, {}).get(name)
        if "/resolve/" in self.path:
            hub.asked.append(name)
        self.send_response(404 if body is None else 200)
        if body is None:
            self.send_header("X-Error-Code", "EntryNotFound" if commit in hub.commits else "RevisionNotFound")
        else:
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        return body

    def do_GET(self):
        if body := self.do_HEAD():
            self.server.after_download()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def configure_client(monkeypatch, **settings):
    """Before version 1.0, the client also keeps its settings in `file_download` and in open sessions."""
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(file_download, name, value, raising=False)
    if hasattr(utils, "reset_sessions"):
        utils.reset_sessions()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with Hub() as server:
        endpoint = f"http://127.0.0.1:{server.server_port}"
        settings = {
            "ENDPOINT": endpoint,
            "HUGGINGFACE_CO_URL_TEMPLATE": endpoint + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }
        configure_client(monkeypatch, **settings)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def external(location, name="w"):
    tensor = numpy_helper.from_array(np.zeros(4, np.float32), name)
    onnx.external_data_helper.set_external_data(tensor, location)
    tensor.ClearField("raw_data")
    return tensor


def parsed(body, functions=""):
    header = '<ir_version: 10, opset_import: ["" : 21, "local" : 1]>'
    return onnx.parser.parse_model(f"{header} net (float[4] x) => (float[4] y) {{ {body} }} {functions}")


def adds_initializer(location):
    model = parsed("y = Add(x, w)")
    model.graph.initializer.append(external(location))
    return model


def adds_constant(location):
    model = parsed("y = Add(x, w)")
    model.graph.node.insert(0, helper.make_node("Constant", [], ["w"], value=external(location)))
    return model


def adds_in_subgraph(location):
    model = parsed("""sum = ReduceSum<keepdims = 0>(x) is_set = Cast<to = 9>(sum)
        y = If(is_set) <then_branch = a () => (float[4] t) { t = Add(x, w) },
                        else_branch = b () => (float[4] e) { e = Identity(x) }>""")
    model.graph.node[-1].attribute[0].g.initializer.append(external(location))
    return model


def adds_in_function(location):
    function = '<domain: "local", opset_import: ["" : 21]> Shift (x) => (y) { y = Add(x, w) }'
    model = parsed("y = local.Shift(x)", function)
    model.functions[0].node.insert(0, helper.make_node("Constant", [], ["w"], value=external(location)))
    return model


def weights(value):
    return np.full(4, value, np.float32).tobytes()


def added_by(url):
    return lw.compile(url, backends=["ref"])(np.ones(4, np.float32))[0] - 1


@pytest.mark.parametrize("make", [adds_initializer, adds_constant, adds_in_subgraph, adds_in_function])
@pytest.mark.parametrize(
    ("file", "location", "stored_as"),
    [
        ("net.onnx", "net.onnx_data", "net.onnx_data"),
        ("onnx/fp32/net.onnx", "./parts/W [1]*#é.bin", "onnx/fp32/parts/W [1]*#é.bin"),
    ],
)
def test_the_files_that_a_model_names_are_fetched_and_kept(hub, monkeypatch, make, file, location, stored_as):
    hub.commits[FIRST] = {file: make(location).SerializeToString(), stored_as: weights(7), "other": b"large"}
    assert added_by(f"hf://me/net/{file}") == 7
    assert set(hub.asked) == {file, stored_as}

    hub.asked.clear()
    configure_client(monkeypatch, HF_HUB_OFFLINE=True)
    assert added_by(f"hf://me/net/{file}") == 7
    assert not hub.asked


@pytest.mark.parametrize(("spelt", "branch"), [("", "main"), ("@refs/pr/3", "refs/pr/3"), ("@a%2Fb", "a/b")])
def test_data_comes_from_the_models_commit_though_its_branch_moves(hub, spelt, branch):
    model = adds_initializer("data").SerializeToString()
    hub.commits = {
        FIRST: {"net.onnx": model, "data": weights(1)},
        SECOND: {"net.onnx": model, "data": weights(2)},
    }
    hub.branches = {branch: FIRST}
    hub.after_download = lambda: hub.branches.update({branch: SECOND})
    assert [added_by(f"hf://me/net{spelt}/net.onnx") for _ in range(2)] == [1, 2]
    assert added_by(f"hf://me/net@{FIRST}/net.onnx") == 1


@pytest.mark.parametrize("location", ["../data", "parts/../../data", "/data"])
def test_a_location_outside_the_models_folder_is_not_fetched(hub, location):
    hub.commits[FIRST] = {"onnx/net.onnx": adds_initializer(location).SerializeToString(), "data": weights(1)}
    with pytest.raises(lw.ModelError, match="outside the model's folder"):
        lw.load("hf://me/net/onnx/net.onnx")
    assert set(hub.asked) == {"onnx/net.onnx"}


@pytest.mark.parametrize("make", [adds_initializer, adds_constant, adds_in_subgraph, adds_in_function])
def test_a_missing_file_is_named(hub, monkeypatch, make):
    hub.commits[FIRST] = {"net.onnx": make("lost.bin").SerializeToString()}
    with pytest.raises(lw.ModelError, match=r"has no file called 'other\.onnx'"):
        lw.load("hf://me/net/other.onnx")
    with pytest.raises(lw.ModelError, match=r"has no file called 'lost\.bin'"):
        lw.load("hf://me/net/net.onnx")
    configure_client(monkeypatch, HF_HUB_OFFLINE=True)
    with pytest.raises(lw.ModelError, match=r"could not download 'lost\.bin'"):
        lw.load("hf://me/net/net.onnx")


def test_the_chat_example_takes_an_address_and_remembers_earlier_turns(hub, corpus, monkeypatch, capsys):
    folder, example = corpus / "smollm2_q4", Path(__file__).parents[2] / "examples/chat.py"
    files = {"onnx/q4.onnx": "model.onnx", "tokenizer.json": "tokenizer.json"}
    hub.commits[FIRST] = {name: (folder / file).read_bytes() for name, file in files.items()}
    turns = "What is the capital of France?\nWhich river flows through that city?\n"
    monkeypatch.setattr("sys.stdin", io.StringIO(turns))
    monkeypatch.setattr("sys.argv", ["chat.py", "hf://me/net", "--model", "onnx/q4.onnx", "--tokens", "24"])

    runpy.run_path(str(example), run_name="__main__")

    first, second = capsys.readouterr().out.split("\n", 1)
    assert "Paris" in first and "Seine" in second
