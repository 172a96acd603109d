"""Chat with a small language model, and print each reply as it is made.

python examples/chat.py SOURCE [MESSAGE] [--model FILE] [--tokens N] [--temperature T]

SOURCE is a folder, or an address such as hf://owner/repo, with an ONNX decoder and its tokenizer.json.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import lanewise as lw

# ChatML, which SmolLM2 and Qwen speak. The model ends its reply with END.
TURN, END = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n", "<|im_end|>"


def load_tokenizer(source: str) -> Any:
    path = Path(source, "tokenizer.json")
    if source.startswith("hf://"):
        repository, _, revision = source.removeprefix("hf://").partition("@")
        path = Path(hf_hub_download(repository, path.name, revision=revision or None))
    tokenizer = Tokenizer.from_str(path.read_text("utf-8"))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # From version 1.0 on.


class Chat:
    def __init__(self, model: lw.Model, tokenizer: Any, temperature: float) -> None:
        self.session = model.session()  # It keeps the keys and values of every token so far.
        self.names = {info.name for info in model.inputs}
        self.tokenizer, self.temperature = tokenizer, temperature
        self.random = np.random.default_rng()
        self.length = 0  # The tokens that the session has seen.
        self.unseen: list[int] = []  # Those that it gets next.

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def next_token(self) -> int:
        total = self.length + len(self.unseen)
        inputs = {
            "input_ids": np.array([self.unseen]),
            "attention_mask": np.ones((1, total), np.int64),
            "position_ids": np.arange(self.length, total)[None],
        }
        outputs = self.session.run({name: array for name, array in inputs.items() if name in self.names})
        self.length, self.unseen = total, []
        logits = outputs["logits"][0, -1]
        if self.temperature:  # The largest logit after Gumbel noise is a sample of their softmax.
            logits = logits / self.temperature + self.random.gumbel(size=len(logits))
        return int(logits.argmax())

    def reply(self, message: str, max_tokens: int) -> Iterator[str]:
        self.unseen += self.encode(TURN.format(message))
        tokens, shown = [], 0
        while len(tokens) < max_tokens and [token := self.next_token()] != self.encode(END):
            tokens.append(token)
            self.unseen.append(token)
            text = self.tokenizer.decode(tokens).rstrip("\ufffd")  # A character may take several tokens.
            yield text[shown:]
            shown = len(text)
        self.unseen += self.encode(f"{END}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", help="a folder, or hf://owner/repo[@revision]")
    parser.add_argument("message", nargs="?", help="without one, each line of the input is a message")
    parser.add_argument("--model", default="model.onnx", help="the decoder's file, within the source")
    parser.add_argument("--tokens", type=int, default=256, help="the most in a reply")
    parser.add_argument("--temperature", type=float, default=0, help="0 picks the likeliest token")
    given = parser.parse_intermixed_args()

    source = given.source.rstrip("/")
    try:
        chat = Chat(lw.compile(f"{source}/{given.model}"), load_tokenizer(source), given.temperature)
        if len(chat.encode(END)) != 1:
            sys.exit(f"error: the tokenizer lacks {END}; give TURN and END this model's chat format")
        for message in sys.stdin if given.message is None else [given.message]:
            for piece in chat.reply(message.strip(), given.tokens):
                print(piece, end="", flush=True)
            print(flush=True)
    except (lw.Error, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
