#!/usr/bin/env bash
# Installs Lanewise outside the checkout, as users and backend authors would, and runs a model each time.
# Needs uv, and the corpus. The install from git takes what is committed.
set -euo pipefail
ROOT=$(cd "$(dirname "$0")/.." && pwd)
CORPUS=${LANEWISE_CORPUS:-$ROOT/build/corpus}
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
cd "$WORK"

classifies_with() {
    "$1/bin/lanewise" run "$CORPUS/resnet18.onnx" "$CORPUS/coffee.png" --labels "$CORPUS/imagenet_labels.txt" \
        --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225 --top 1 "${@:2}" |
        tee -a /dev/stderr | grep espresso >/dev/null
}

git -C "$ROOT" grep -ohE '"[a-z_-]+>=[0-9.]+' -- '*pyproject.toml' | tr -d '"' |
    uv pip compile --quiet --no-deps --resolution lowest - >oldest.txt

echo "-- from wheels, each built from its sdist, with every dependency at its declared lower bound"
uv build --quiet --all-packages --project "$ROOT" --build-constraints oldest.txt --out-dir dist
ls dist/lanewise_neon-*-cp311-abi3-*.whl
uv venv --quiet --python python3 wheels
uv pip install --quiet --python wheels dist/*.whl --requirements oldest.txt onnxruntime ai-edge-litert
classifies_with wheels --backends neon
NEED_NEWER_ONNX="agrees_with_onnx_runtime or ops_export or files_own_words" # For its opsets, or its text format.
(cd "$ROOT" && "$WORK/wheels/bin/pytest" -q -n 2 -m "not opencl" -k "not ($NEED_NEWER_ONNX)" \
    tests/cli tests/ops tests/onnx/test_onnx_drop_in.py tests/models/test_cases.py)

echo "-- the example backends, with the kit"
cp -r "$ROOT/plugins/example_backend" "$ROOT/plugins/example_npu" .
uv pip install --quiet --python wheels ./example_backend ./example_npu
wheels/bin/lanewise backends | tee -a /dev/stderr | grep -E '^toy +yes' >/dev/null
wheels/bin/pytest -q example_backend example_npu

echo "-- without the native backend"
uv pip uninstall --quiet --python wheels lanewise-neon lanewise-example lanewise-pebble
classifies_with wheels

echo "-- from git, with pip"
python3 -m venv git
git/bin/pip install --quiet --disable-pip-version-check --no-compile "git+file://$ROOT"
classifies_with git --backends neon
