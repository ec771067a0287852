"""Has transformers write a Qwen checkpoint with random weights, in the published layout.

    python scripts/random_qwen.py qwen3_5 FOLDER
    python scripts/random_qwen.py 9b FOLDER --layers 4

The two toys differ wherever published checkpoints do: `qwen3_5` is sharded, has an output head and a draft head, and
keeps its rotary settings as transformers 5 does; `qwen3_vl` is one file with a tied head and the earlier settings.
`0.8b` and `9b` have the sizes of those Qwen3.5 models, for measuring speed and memory. All have one token to a byte.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

SPECIAL = ["endoftext", "im_start", "im_end", "vision_start", "vision_end", "image_pad", "video_pad"]
TOKEN_ID = {name: 256 + place for place, name in enumerate(SPECIAL)}

# Qwen's turns. Qwen3.5 opens each reply with a block for its thoughts, which is closed at once if it is not to think.
TEMPLATE = r"""{% for turn in messages %}
{{- '<|im_start|>' ~ turn.role ~ '\n' ~ (THOUGHTS if turn.role == 'assistant' else '') }}
{%- for part in turn.content %}
{{- part.text if part.type == 'text' else '<|vision_start|><|image_pad|><|vision_end|>' }}
{%- endfor %}
{{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
{{- '<|im_start|>assistant\n' ~ (THOUGHTS if enable_thinking is false else THOUGHTS[:8]) }}
{%- endif %}"""

TEXT = {
    "vocab_size": 272,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 8192,
}
VISION = {
    "depth": 3,
    "hidden_size": 16,
    "intermediate_size": 20,
    "num_heads": 2,
    "out_hidden_size": 32,
    "num_position_embeddings": 36,
}
ROPE = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [4, 2, 2], "mrope_interleaved": True}
FAMILIES: dict[str, dict[str, Any]] = {
    "qwen3_5": {
        "tie_word_embeddings": False,
        "vision_config": VISION,
        "text_config": {
            **TEXT,
            "head_dim": 24,
            "rope_parameters": {**ROPE, "mrope_section": [3, 2, 1], "partial_rotary_factor": 0.5},
            "layer_types": ["linear_attention", "full_attention", "linear_attention"],
            "linear_num_key_heads": 2,
            "linear_num_value_heads": 4,
            "linear_key_head_dim": 8,
            "linear_value_head_dim": 6,
        },
    },
    "qwen3_vl": {
        "tie_word_embeddings": True,
        "vision_config": {**VISION, "deepstack_visual_indexes": [0, 2]},
        "text_config": {**TEXT, "head_dim": 16, "rope_parameters": ROPE},
    },
}
# Width, MLP, layers, heads, key heads, linear value heads; then the tower's depth, width, MLP and heads.
PUBLISHED = {
    "0.8b": (1024, 3584, 24, 8, 2, 16, 12, 768, 3072, 12),
    "9b": (4096, 12288, 32, 16, 4, 32, 27, 1152, 4304, 16),
}


def published_settings(size: str, layers: int | None) -> dict[str, Any]:
    width, inner, depth, heads, key_heads, value_heads, *tower = PUBLISHED[size]
    rope = {**ROPE, "rope_theta": 1e7, "mrope_section": [11, 11, 10], "partial_rotary_factor": 0.25}
    kinds = ["linear_attention"] * 3 + ["full_attention"]
    vision = dict(zip(["depth", "hidden_size", "intermediate_size", "num_heads"], tower, strict=True))
    return {
        "tie_word_embeddings": size == "0.8b",
        "vision_config": {**vision, "out_hidden_size": width, "num_position_embeddings": 2304},
        "text_config": {
            "vocab_size": 248320,
            "hidden_size": width,
            "intermediate_size": inner,
            "num_hidden_layers": layers or depth,
            "num_attention_heads": heads,
            "num_key_value_heads": key_heads,
            "head_dim": 256,
            "max_position_embeddings": 262144,
            "rope_parameters": rope,
            "layer_types": [kinds[layer % 4] for layer in range(layers or depth)],
            "linear_num_key_heads": 16,
            "linear_num_value_heads": value_heads,
            "linear_key_head_dim": 128,
            "linear_value_head_dim": 128,
        },
    }


def write_processor(family: str, folder: Path, areas: tuple[int, int]) -> None:
    """`areas` are the least and the most pixels in an image."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({byte: place for place, byte in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens([f"<|{name}|>" for name in SPECIAL])
    tokenizer.add_tokens(["<think>", "</think>"])
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": "Qwen2Tokenizer", "eos_token": "<|im_end|>"})
    thoughts = r"'<think>\n\n</think>\n\n'" if family == "qwen3_5" else "''"
    (folder / "chat_template.jinja").write_text(TEMPLATE.replace("THOUGHTS", thoughts))
    images = {
        "size": {"shortest_edge": areas[0], "longest_edge": areas[1]},
        "patch_size": 16,
        "temporal_patch_size": 2,
        "merge_size": 2,
        "image_mean": [0.5] * 3,
        "image_std": [0.5] * 3,
        "processor_class": "Qwen3VLProcessor",
        "image_processor_type": "Qwen2VLImageProcessorFast",
    }
    write_json(folder / "preprocessor_config.json", images)


def randomise(model: Any) -> None:
    """transformers starts norms at one and biases at zero, and matrices so small that a wrong layer would not show."""
    for name, tensor in model.named_parameters():
        if name.endswith("A_log"):
            tensor.data = torch.linspace(-4, 1, len(tensor))
        elif tensor.dim() == 1:
            tensor.data += 0.3 * torch.randn_like(tensor)
        else:
            tensor.data = torch.randn_like(tensor) / tensor[0].numel() ** 0.5


def configure(family: str, settings: dict[str, Any]) -> Any:
    ids = {f"{name}_token_id": TOKEN_ID[name] for name in ("vision_start", "vision_end")}
    ids |= {f"{name}_token_id": TOKEN_ID[f"{name}_pad"] for name in ("image", "video")}
    return transformers.AutoConfig.for_model(family, **settings, **ids)


def write_published(size: str, folder: Path, layers: int | None = None) -> None:
    """With transformers' own initial values, drawn on the GPU if there is one."""
    torch.manual_seed(0)
    config = configure("qwen3_5", published_settings(size, layers))
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        model = transformers.AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16)
    model.generation_config.eos_token_id = [TOKEN_ID["im_end"], TOKEN_ID["endoftext"]]
    model.save_pretrained(folder, max_shard_size="5GB")
    write_processor("qwen3_5", folder, (65536, 16777216))


def write_checkpoint(family: str, folder: Path) -> None:
    torch.manual_seed(0)
    model = transformers.AutoModelForImageTextToText.from_config(configure(family, FAMILIES[family]))
    randomise(model)
    for name, tensor in model.named_parameters():
        if not name.endswith(("A_log", "linear_attn.norm.weight")):
            tensor.data = tensor.data.bfloat16()
    model.generation_config.eos_token_id = [TOKEN_ID["im_end"], TOKEN_ID["endoftext"]]
    model.save_pretrained(folder, max_shard_size="120KB" if family == "qwen3_5" else "1GB")
    write_processor(family, folder, (12 * 32 * 32, 96 * 32 * 32))

    if family == "qwen3_5":
        save_file({"mtp.norm.weight": torch.zeros(32)}, folder / "draft.safetensors", {"format": "pt"})
        index = json.loads((folder / "model.safetensors.index.json").read_text())
        index["weight_map"]["mtp.norm.weight"] = "draft.safetensors"
        write_json(folder / "model.safetensors.index.json", index)
    else:
        settings = json.loads((folder / "config.json").read_text())
        text = settings["text_config"]
        text["rope_scaling"] = text.pop("rope_parameters")
        text["rope_theta"] = text["rope_scaling"].pop("rope_theta")
        write_json(folder / "config.json", settings)


def write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=1) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", choices=[*FAMILIES, *PUBLISHED])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--layers", type=int, help="cut 0.8b or 9b to this many language layers")
    arguments = parser.parse_args()
    if arguments.model in PUBLISHED:
        write_published(arguments.model, arguments.folder, arguments.layers)
    else:
        write_checkpoint(arguments.model, arguments.folder)


if __name__ == "__main__":
    main()
