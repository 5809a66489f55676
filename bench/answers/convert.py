"""Downloads a SmolLM2 model from Hugging Face and writes it as a GGUF file with 8-bit weights.

Usage: convert.py REPOSITORY FILE
Needs: pip install gguf huggingface_hub

llama.cpp's own converter knows every architecture, but needs PyTorch.
"""

import json
import sys
from pathlib import Path
from typing import Iterator

import gguf
import numpy as np
from huggingface_hub import snapshot_download

Q8_0 = gguf.GGMLQuantizationType.Q8_0


def read_tensors(file: Path) -> Iterator[tuple[str, np.ndarray]]:
    """NumPy has no bfloat16, which is the upper half of a float32."""
    data = np.memmap(file, mode="r")
    start = 8 + int(data[:8].view("<u8")[0])
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if name == "__metadata__":
            continue
        if entry["dtype"] != "BF16":
            sys.exit(f"{name} is {entry['dtype']}, and only BF16 is read")
        first, last = entry["data_offsets"]
        halves = data[start + first : start + last].view("<u2")
        yield name, (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])


def reordered(name: str, tensor: np.ndarray, config: dict) -> np.ndarray:
    """llama.cpp rotates neighbouring rows of a head, where Transformers pairs its two halves."""
    if "q_proj" not in name and "k_proj" not in name:
        return tensor
    heads = config["num_attention_heads" if "q_proj" in name else "num_key_value_heads"]
    return tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)


def add_shape(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if text in special else gguf.TokenType.NORMAL for text in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def convert(repository: str, file: str) -> None:
    wanted = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
    folder = Path(snapshot_download(repository, allow_patterns=wanted))
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(file, "llama")
    add_shape(writer, config)
    add_tokenizer(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for stored, tensor in read_tensors(folder / "model.safetensors"):
        name = names.get_name(stored, try_suffixes=[".weight"])
        if tensor.ndim == 1:
            writer.add_tensor(name, tensor)
        else:
            writer.add_tensor(name, gguf.quantize(reordered(stored, tensor, config), Q8_0), raw_dtype=Q8_0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(*sys.argv[1:])
