"""Write a BERT encoder from Hugging Face as a GGUF file for llama.cpp: python minilm_to_gguf.py MODEL OUT.gguf

A model with a classifier becomes a reranker. Any other gives the mean of its tokens' vectors.
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray

HEAD = {"pooler.dense": "cls", "classifier": "cls.output"}
SPECIAL = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")


def add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_token_type_count(config["type_vocab_size"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    ids = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
    tokens = sorted(ids, key=ids.__getitem__)
    writer.add_tokenizer_model("bert")
    writer.add_token_list([marked(token) for token in tokens])
    writer.add_token_types([gguf.TokenType.CONTROL if token in SPECIAL else gguf.TokenType.NORMAL for token in tokens])
    writer.add_pad_token_id(ids["[PAD]"])
    writer.add_unk_token_id(ids["[UNK]"])
    writer.add_bos_token_id(ids["[CLS]"])
    writer.add_eos_token_id(ids["[SEP]"])
    writer.add_sep_token_id(ids["[SEP]"])
    writer.add_mask_token_id(ids["[MASK]"])
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)
    writer.add_add_sep_token(False)  # or a reranker would get two between the query and the document


def marked(token: str) -> str:
    """WordPiece marks the pieces that continue a word, and llama.cpp those that begin one."""
    if token in SPECIAL:
        return token
    return token[2:] if token.startswith("##") else f"\u2581{token}"


def read_weights(path: Path) -> dict[str, NDArray[np.float32]]:
    raw = path.read_bytes()
    start = 8 + int.from_bytes(raw[:8], "little")
    weights = {}
    for name, tensor in json.loads(raw[8:start]).items():
        if name == "__metadata__" or name.endswith("position_ids"):
            continue
        if tensor["dtype"] != "F32":
            sys.exit(f"{name} is {tensor['dtype']}; only F32 weights can be converted.")
        first, last = tensor["data_offsets"]
        values = np.frombuffer(raw[start + first : start + last], np.float32)
        weights[name.removeprefix("bert.")] = values.reshape(tensor["shape"])
    return weights


def convert(model: str, output: Path) -> None:
    folder = Path(snapshot_download(model, allow_patterns=["config.json", "tokenizer.json", "model.safetensors"]))
    config, weights = json.loads((folder / "config.json").read_bytes()), read_weights(folder / "model.safetensors")
    reranks = "classifier.weight" in weights
    writer = gguf.GGUFWriter(output, "bert")
    writer.add_name(model.partition("/")[2])
    writer.add_pooling_type(gguf.PoolingType.RANK if reranks else gguf.PoolingType.MEAN)
    add_shape(writer, config)
    add_tokenizer(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    for name, values in weights.items():
        layer, _, kind = name.rpartition(".")
        if reranks or layer not in HEAD:
            writer.add_tensor(f"{HEAD.get(layer) or names.get_name(layer)}.{kind}", values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    convert(sys.argv[1], Path(sys.argv[2]))
