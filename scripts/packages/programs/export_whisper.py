"""Exports Whisper to ONNX for the other programs."""

import sys

from optimum.exporters.onnx import main_export

folder, source = sys.argv[1:]
main_export(source, folder, task="automatic-speech-recognition-with-past", do_validation=False)
