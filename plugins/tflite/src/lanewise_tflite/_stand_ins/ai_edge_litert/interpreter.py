"""Another name for `lanewise_tflite.interpreter`."""

from lanewise_tflite.interpreter import *  # noqa: F403
