"""Has llama.cpp decode with SmolVLM's language model, as `worldflow bench` does, and prints the seconds as JSON.

    pip install gguf llama-cpp-python --no-binary llama-cpp-python     builds it for this processor
    python scripts/llama_peer.py --models DIR

The weights are written to DIR in f16 and in Q8_0. The prompt is of text alone, and as long as the benchmark's.
"""

import argparse
import json
import os
import re
import time
from pathlib import Path

import gguf
import llama_cpp
import numpy as np

from common import SMOLVLM

PROMPT_TOKENS = 232
NEW_TOKENS = 16
FORMS = {"f16": gguf.GGMLQuantizationType.F16, "q8_0": gguf.GGMLQuantizationType.Q8_0}


def write(out: Path, form: str) -> None:
    import transformers

    model = transformers.AutoModelForImageTextToText.from_pretrained(SMOLVLM, dtype="float32")
    config, writer = model.config.text_config, gguf.GGUFWriter(out, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_vocab_size(config.vocab_size)
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, tensor in model.state_dict().items():
        if "text_model" not in name and "lm_head" not in name:
            continue
        values = tensor.numpy()
        # llama.cpp rotates neighbouring channels, where transformers rotates the halves of a head.
        if re.search("[qk]_proj", name):
            values = values.reshape(-1, 2, config.head_dim // 2, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        kind = FORMS[form] if values.ndim == 2 else gguf.GGMLQuantizationType.F32
        own = names.get_name(name.replace("text_model.", ""), try_suffixes=[".weight"])
        writer.add_tensor(own, gguf.quants.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def seconds(file: Path, runs: int, fuses_attention: bool) -> list[float]:
    model = llama_cpp.llama_model_load_from_file(bytes(file), llama_cpp.llama_model_default_params())
    settings = llama_cpp.llama_context_default_params()
    settings.n_ctx, settings.flash_attn_type = 256, fuses_attention
    settings.n_threads = settings.n_threads_batch = os.cpu_count()
    context = llama_cpp.llama_init_from_model(model, settings)
    vocabulary = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(model))

    def read(*tokens: int) -> int:
        array = (llama_cpp.llama_token * len(tokens))(*tokens)
        assert llama_cpp.llama_decode(context, llama_cpp.llama_batch_get_one(array, len(tokens))) == 0
        return int(np.ctypeslib.as_array(llama_cpp.llama_get_logits_ith(context, -1), [vocabulary]).argmax())

    first, times = read(*range(1000, 1000 + PROMPT_TOKENS)), []
    for _ in range(runs + 1):
        llama_cpp.llama_memory_seq_rm(llama_cpp.llama_get_memory(context), 0, PROMPT_TOKENS, -1)
        token, start = first, time.perf_counter()
        for _ in range(NEW_TOKENS):
            token = read(token)
        times.append((time.perf_counter() - start) / NEW_TOKENS)
    return times[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--models", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    arguments.models.mkdir(parents=True, exist_ok=True)
    llama_cpp.llama_backend_init()
    found = {}
    for form in FORMS:
        if not (file := arguments.models / f"smolvlm.{form}.gguf").exists():
            write(file, form)
        found[form] = min((seconds(file, arguments.runs, fuses) for fuses in (False, True)), key=sum)
    print(json.dumps(found))


if __name__ == "__main__":
    main()
