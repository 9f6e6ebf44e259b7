"""Texts as vectors of length 1: by the local model, or by the embeddings that the user chose."""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from command_agent.core.errors import AgentError, ModelFailed, Unavailable
from command_agent.core.frozen import frozen
from command_agent.core.settings import Settings
from command_agent.models.embeddings import configured_embeddings

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256

_BATCH = 32
_LONGEST_TEXT = 4_000  # far more characters than the model reads
_MODEL_FIELDS = ("model", "deployment", "dimension", "size")
_loading = threading.Lock()

Vectors = NDArray[np.float32]


@frozen
class Embedder:
    """Embeds texts. `name` identifies the model: an index that another one built is rebuilt."""

    name: str
    documents: Callable[[list[str]], Any]
    query: Callable[[str], Any] | None = None

    def embed(self, texts: Sequence[str]) -> Vectors:
        return self._run(lambda: self.documents(list(texts))) if texts else np.zeros((0, 0), np.float32)

    def embed_query(self, text: str) -> Vectors:
        vector: Vectors = self._run(lambda: [self.query(text)] if self.query else self.documents([text]))[0]
        return vector

    def _run(self, compute: Callable[[], Any]) -> Vectors:
        try:
            return normalize(np.asarray(compute(), dtype=np.float32))
        except AgentError:
            raise
        except Exception as error:  # Each provider's package raises its own kinds.
            raise ModelFailed(f"The embeddings {self.name} failed: {error}") from error


def choose_embedder(settings: Settings, embeddings: "Embeddings | None" = None) -> Embedder:
    if embeddings is not None:
        embedder = Embedder(_name_of(embeddings), embeddings.embed_documents, embeddings.embed_query)
        # Two objects may differ in no attribute. A vector's extremes tell them apart, and survive rounding.
        sample = embedder.embed_query("Which model is this?")
        return replace(embedder, name=f"{embedder.name} #{sample.argmax()}-{sample.argmin()}")
    return Embedder(*(configured_embeddings(settings) or (MODEL, _embed_locally)))


def normalize(rows: Vectors) -> Vectors:
    scaled: Vectors = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    return scaled


def _name_of(embeddings: "Embeddings") -> str:
    fields = ", ".join(
        f"{key}={value}"
        for key, value in sorted(vars(embeddings).items())
        if isinstance(value, str | int) and any(word in key for word in _MODEL_FIELDS)
    )
    return f"{type(embeddings).__qualname__}({fields})"


def _embed_locally(texts: list[str]) -> Vectors:
    with _loading:
        tokenizer, session = _load_model()
    # Texts of like length go together, because a batch is padded to its longest.
    order = sorted(range(len(texts)), key=lambda place: len(texts[place]))
    sums = []
    for start in range(0, len(order), _BATCH):
        batch = [texts[at][:_LONGEST_TEXT].encode(errors="replace").decode() for at in order[start:][:_BATCH]]
        encoded = tokenizer.encode_batch(batch)
        ids = np.array([item.ids for item in encoded], dtype=np.int64)
        mask = np.array([item.attention_mask for item in encoded], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = session.run(["last_hidden_state"], feed)[0]
        sums.append((states * mask[:, :, None].astype(np.float32)).sum(axis=1))
    vectors: Vectors = np.concatenate(sums)[np.argsort(order)]
    return vectors


@cache
def _load_model() -> tuple[Any, Any]:
    # Both libraries report to their makers unless these are set before they are imported.
    os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
    import onnxruntime
    from tokenizers import Padding, Tokenizer, Truncation

    onnxruntime.disable_telemetry_events()  # in case the program has imported it already
    options = onnxruntime.SessionOptions()
    # Idle threads that spin starve the other processes on a small machine.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    vocabulary, weights = _fetch("tokenizer.json"), _fetch("onnx/model.onnx")
    try:
        tokenizer = Tokenizer.from_file(vocabulary)
        session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Neither library has a base class for its errors.
        folder = vocabulary.partition("snapshots")[0]
        raise Unavailable(f"The search model is damaged. Delete {folder} to download it again.") from error
    tokenizer.truncation, tokenizer.padding = Truncation(max_length=MAX_TOKENS), Padding()
    return tokenizer.compile(), session


def _fetch(file: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    if isinstance(path := try_to_load_from_cache(MODEL, file), str):
        return path
    if not sys.stderr.isatty():
        disable_progress_bars("huggingface_hub")
    try:
        return hf_hub_download(MODEL, file)
    except Exception as error:  # The hub's own errors, its HTTP client's, or the disk's.
        cause = getattr(error, "strerror", None) or "huggingface.co cannot be reached"
        raise Unavailable(
            f"Searching needs the model {MODEL} (90 MB, downloaded once), but {cause}. "
            "Try again when online, or set COMMAND_AGENT_EMBEDDINGS. `run` works without it."
        ) from error
