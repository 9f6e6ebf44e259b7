"""Write SmolLM2-135M-Instruct as a GGUF file, so that llama.cpp can serve a real chat model.

The model is too weak to plan well, which makes it a source of well-formed bad plans.
"""

import json
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def interleave_rotary_halves(weight: np.ndarray, heads: int) -> np.ndarray:
    """llama.cpp rotates adjacent rows; the checkpoint pairs each head's two halves."""
    size = weight.shape[0] // heads
    within_head = np.arange(size).reshape(2, -1).T.ravel()
    return weight[(np.arange(heads)[:, None] * size + within_head).ravel()]


def write_model(target: Path) -> None:
    folder = Path(snapshot_download(MODEL))
    config, tokenizer, chat = (
        json.loads((folder / name).read_text())
        for name in ("config.json", "tokenizer.json", "tokenizer_config.json")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

    out = gguf.GGUFWriter(target, "llama")
    out.add_name(MODEL)
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_head_count(heads["q_proj"])
    out.add_head_count_kv(heads["k_proj"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])

    vocab = tokenizer["model"]["vocab"]
    tokens = sorted(vocab, key=vocab.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)
    out.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, stored in load_file(folder / "model.safetensors").items():
        weight = stored.astype(np.float32)
        if (kind := name.split(".")[-2]) in heads:
            weight = interleave_rotary_halves(weight, heads[kind])
        name = names.get_name(name, try_suffixes=(".weight",))
        if weight.ndim == 1:
            out.add_tensor(name, weight)
        else:
            q8 = gguf.GGMLQuantizationType.Q8_0
            out.add_tensor(name, gguf.quantize(weight, q8), raw_dtype=q8)

    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
