"""facebook/detr-resnet-50, with transformers' own ResNet in place of timm's, which would need torchvision."""

import json
import re
from pathlib import Path

from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

MODEL = "facebook/detr-resnet-50"
_PARTS = {"conv": "convolution", "bn": "normalization", "0": "convolution", "1": "normalization"}


def load() -> DetrForObjectDetection:
    folder = Path(snapshot_download(MODEL, allow_patterns=["config.json", "model.safetensors"]))
    settings = json.loads((folder / "config.json").read_bytes())
    settings.pop("backbone")
    backbone = ResNetConfig(out_features=["stage1", "stage2", "stage3", "stage4"])
    config = DetrConfig(**settings, backbone_config=backbone)
    weights = {_renamed(name): tensor for name, tensor in load_file(folder / "model.safetensors").items()}
    model, loading = DetrForObjectDetection.from_pretrained(
        None, config=config, state_dict=weights, output_loading_info=True
    )
    if missing := loading["missing_keys"]:
        raise SystemExit(f"This version of transformers finds no weights for {min(missing)}.")
    return model.eval()


def _renamed(name: str) -> str:
    if "backbone" not in name:
        return name
    name = re.sub(r"model\.(conv|bn)1\.", lambda m: f"model.embedder.embedder.{_PARTS[m[1]]}.", name)
    name = re.sub(r"layer(\d)\.(\d)\.", lambda m: f"encoder.stages.{int(m[1]) - 1}.layers.{m[2]}.", name)
    name = re.sub(r"\.(conv|bn)(\d)\.", lambda m: f".layer.{int(m[2]) - 1}.{_PARTS[m[1]]}.", name)
    return re.sub(r"downsample\.(\d)", lambda m: f"shortcut.{_PARTS[m[1]]}", name)
