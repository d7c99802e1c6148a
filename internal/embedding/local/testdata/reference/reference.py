"""Runs the real sentence-transformers, for vecsink's tests and benchmark.

reference.py write MODEL...   writes MODEL's file of reference vectors into this folder
reference.py serve MODEL      answers each line of JSON on standard input, for the benchmark
"""

import base64
import importlib
import json
import struct
import sys
import time
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent


def load(name: str) -> Any:
    # Imported by name, so that checking this file's types does not need PyTorch.
    library = importlib.import_module("sentence_transformers")
    return library.SentenceTransformer(name, device="cpu")


def fitted(model: Any, text: str) -> str:
    """Returns the longest start of text that the model takes whole."""
    while len(model.tokenizer(text, verbose=False)["input_ids"]) > model.max_seq_length:
        text = text[:-1]
    return text


def write(name: str) -> None:
    model = load(name)
    lines = []
    for case in json.loads((FOLDER / "texts.json").read_text(encoding="utf-8")):
        text = fitted(model, case["text"] * case.get("repeat", 1))
        vector = model.encode(text).tolist()
        packed = struct.pack(f"<{len(vector)}f", *vector)
        line = {
            "bytes": len(text.encode()),
            "ids": model.tokenize([text])["input_ids"][0].tolist(),
            "vector": base64.b64encode(packed).decode(),
        }
        lines.append(json.dumps(line, separators=(",", ":")) + "\n")
    (FOLDER / f"{Path(name).name}.jsonl").write_text("".join(lines), encoding="utf-8")


def serve(name: str) -> None:
    model = load(name)
    for line in sys.stdin:
        request = json.loads(line)
        texts, batch = request["texts"], request["batch"]
        started, cpu = time.perf_counter(), time.process_time()
        if batch == 1:
            vectors = [model.encode(text) for text in texts]
        else:
            vectors = model.encode(texts, batch_size=batch)
        answer = {
            "seconds": time.perf_counter() - started,
            "cpu": time.process_time() - cpu,
            "vectors": [vector.tolist() for vector in vectors],
        }
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    for model_name in sys.argv[2:]:
        {"write": write, "serve": serve}[sys.argv[1]](model_name)
