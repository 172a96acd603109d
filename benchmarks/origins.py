"""The models that only their makers' repositories publish, each pinned to a commit and a checksum."""

import hashlib
import urllib.request
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.parse import urlsplit

_TIMEOUT_SECONDS = 10  # Of silence, not for a whole file.
_unreachable_hosts: dict[str, str] = {}  # Each with the reason, so that it is tried only once.


class OutOfReachError(Exception):
    """A file cannot be downloaded from here."""


class ChecksumError(Exception):
    """A file is not the one that was pinned."""


class Origin(NamedTuple):
    url: str
    sha256: str

    def download(self) -> bytes:
        host = urlsplit(self.url).netloc
        if host not in _unreachable_hosts:
            try:
                with urllib.request.urlopen(self.url, timeout=_TIMEOUT_SECONDS) as response:
                    return bytes(response.read())
            except (HTTPError, HTTPException) as error:  # The host answers, so it may give the other files.
                raise OutOfReachError(f"{self.url} is out of reach: {error}") from error
            except OSError as error:
                _unreachable_hosts[host] = str(getattr(error, "reason", error))
        raise OutOfReachError(f"{host} is out of reach: {_unreachable_hosts[host]}")

    def verify(self, data: bytes, source: Path | str) -> bytes:
        if (actual := hashlib.sha256(data).hexdigest()) != self.sha256:
            raise ChecksumError(f"the SHA-256 of {source} is {actual}, not {self.sha256}")
        return data


_GITHUB = "https://raw.githubusercontent.com"
_CORAL = f"{_GITHUB}/google-coral/test_data/104342d2d3480b3e66203073dac24f4e2dbb4c41"
_TINY = f"{_GITHUB}/mlcommons/tiny/1afd2c9820f795965a6134facd0b4dfae41ef23f/benchmark/training"
_YUNET = f"{_GITHUB}/ShiqiYu/libfacedetection.train/0047ac24afb1a50a0c6105001c89d1b5b805dbf1"
_MICRO = f"{_GITHUB}/tensorflow/tflite-micro/90b983c2b3f1480642e040bbd2ddb37b998f3424/tensorflow/lite/micro"

ORIGINS = {
    "deeplabv3_mnv2_dm05_uint8.tflite": Origin(
        f"{_CORAL}/deeplabv3_mnv2_dm05_pascal_quant.tflite",
        "0470d2a782aa54eeeb99d32e7b6b3fb7722905c7c4f5d26bd957ec861366d48b",
    ),
    "micro_conv_16x8.tflite": Origin(
        f"{_MICRO}/integration_tests/seanet/conv/conv0.tflite",
        "e032679228ede57c8504e7db6b6a6322343c489b727036f9802fcb3d6c42f4b2",
    ),
    "micro_dtln_int8.tflite": Origin(
        f"{_MICRO}/examples/dtln/dtln_noise_suppression.tflite",
        "91e94316d1a4747dd3bddcf58423927e97213913a9b4210edca3f9402b2ff0fe",
    ),
    "micro_keyword.tflite": Origin(
        f"{_MICRO}/models/keyword_scrambled.tflite",
        "2335faf0a066193cfbd499ebabcce06629c223ec24afbd1f27aaaf0a4273b1a1",
    ),
    "micro_lstm_f32.tflite": Origin(
        f"{_MICRO}/examples/mnist_lstm/trained_lstm.tflite",
        "479430996e6d6fce4d2fcd2e370af939918e743bc9a7c90907f09e8bafa59658",
    ),
    "micro_speech_int8.tflite": Origin(
        f"{_MICRO}/examples/micro_speech/models/micro_speech_quantized.tflite",
        "09e5e2a9dfb2d8ed78802bf18ce297bff54281a66ca18e0c23d69ca14f822a83",
    ),
    "mobilenet_v1_025_128_uint8.tflite": Origin(
        f"{_CORAL}/mobilenet_v1_0.25_128_quant.tflite",
        "cb273c23ee76374b05b9583177e28aa19744858a7679c56a250e83d0333da785",
    ),
    "mobilenet_v2_int8.tflite": Origin(
        f"{_CORAL}/tf2_mobilenet_v2_1.0_224_ptq.tflite",
        "5d3137241276e79c86d14a74fe43581398ae0e815191d3dba45495b810840e8c",
    ),
    "mobilenet_v2_uint8.tflite": Origin(
        f"{_CORAL}/mobilenet_v2_1.0_224_quant.tflite",
        "7aad0c74c5e3c06e5eb3c827e13304fdd68a83da6087d92ee169c24ff9fd4776",
    ),
    "movenet_lightning_int8.tflite": Origin(
        f"{_CORAL}/movenet_single_pose_lightning_ptq.tflite",
        "cd7cc22fa946e5d146a7b98d496853e1923e22828d3972d579973f27f91bb105",
    ),
    "tiny_ad_int8.tflite": Origin(
        f"{_TINY}/anomaly_detection/trained_models/ad01_int8.tflite",
        "87cf24194ef93d1d9b11a591d805526b98008e351655d29883c825c9c106ba24",
    ),
    "tiny_kws_hybrid.tflite": Origin(
        f"{_TINY}/keyword_spotting/trained_models/kws_ref_model_float32.tflite",
        "e5004c6f1012246e33fa068d8488325538e0444073cd361f5a7edb40c73f12d2",
    ),
    "tiny_kws_int8.tflite": Origin(
        f"{_TINY}/keyword_spotting/trained_models/kws_ref_model.tflite",
        "aeea436800704fce17b17292e4412630ad856e9d777c044c64ef748a880bd0ae",
    ),
    "tiny_resnet8_f32.tflite": Origin(
        f"{_TINY}/image_classification/trained_models/pretrainedResnet.tflite",
        "b5c0046d6e0328b4956afd6baa29555a29b1f1c65bdd45aaed75b7cd484d9f79",
    ),
    "tiny_resnet8_int8.tflite": Origin(
        f"{_TINY}/image_classification/trained_models/pretrainedResnet_quant.tflite",
        "3c002613d1b2475eb51dd78dfb85a546c8ae658dee71cf6ade43b022fe205415",
    ),
    "tiny_vww_int8.tflite": Origin(
        f"{_TINY}/visual_wake_words/trained_models/vww_96_int8.tflite",
        "597a384c8c2c8a1276f04702f25013b7838f2f814f1ca7c174d295b73e3d6b7b",
    ),
    "yunet.onnx": Origin(
        f"{_YUNET}/onnx/yunet_n_dynamic.onnx",
        "104ee26c71d5c270ce79a6b3dced91c91013260d29a6bf18f9296c5b8c4c2b12",
    ),
}
