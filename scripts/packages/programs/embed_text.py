"""fastembed embeds sentences, in this process and then in two that it starts."""

import sys

import numpy as np
from fastembed import TextEmbedding

SENTENCES = [
    "A cat sits on the mat.",
    "Rain is likely tomorrow, mostly in the north.",
    "Yes.",
    "Kittens nap.",
]

if __name__ == "__main__":
    results, folder = sys.argv[1:]
    name = "sentence-transformers/all-MiniLM-L6-v2"
    model = TextEmbedding(name, cache_dir="fastembed", specific_model_path=folder, threads=1)
    here = list(model.embed(SENTENCES))
    in_workers = list(model.embed(SENTENCES * 2, batch_size=2, parallel=2))
    np.savez(results, here=here, in_workers=in_workers)
