"""Exports the two detectors to ONNX, and has ONNX Runtime run them.

    python scripts/onnx_peer.py export --models DIR --view a.jpg      in f32 and in 8 bits; prints their multiply-adds
    python scripts/onnx_peer.py time --models DIR --view a.jpg        seconds for each, as JSON

The graphs have the fixed size that worldflow sees the first view at. Only `run` is timed, with no decoding or resizing.
"""

import argparse
import json
import os
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from PIL import Image

# The hub id of each, and the area at which it sees a photograph.
DETECTORS = {"owlvit": ("google/owlvit-base-patch32", 640 * 512), "detr": ("facebook/detr-resnet-50", 960 * 640)}
STEP = 32


def pixels(view: Path, area: int) -> Any:
    """Normalised about as both detectors do, which is near enough for calibrating and timing."""
    picture = Image.open(view).convert("RGB")
    scale = (area / picture.width / picture.height) ** 0.5
    picture = picture.resize((round(picture.width * scale / STEP) * STEP, round(picture.height * scale / STEP) * STEP))
    return np.ascontiguousarray((np.asarray(picture, np.float32) / 255 - 0.45).transpose(2, 0, 1)[None] / 0.25)


def export_floats(name: str, example: Any, out: Path) -> int:
    """Returns the multiply-adds of a pass."""
    import torch
    import transformers
    from torch.utils.flop_counter import FlopCounterMode

    kind = transformers.OwlViTForObjectDetection if name == "owlvit" else transformers.DetrForObjectDetection
    model = kind.from_pretrained(DETECTORS[name][0], attn_implementation="eager").eval().requires_grad_(False)
    whole, names = model.forward, torch.randn(1, 76, 512)

    def forward(pixels: Any) -> Any:
        if name == "detr":
            found = whole(pixels)
            return found.logits, found.pred_boxes
        grid = model.image_embedder(pixels, interpolate_pos_encoding=True)[0]
        boxes = model.box_predictor(grid.flatten(1, 2), grid, interpolate_pos_encoding=True)
        return model.class_predictor(grid.flatten(1, 2), names)[0], boxes

    model.forward = forward
    with torch.no_grad():
        torch.onnx.export(model, (torch.from_numpy(example),), out, input_names=["pixels"], dynamo=False)
        with FlopCounterMode(display=False) as counter:
            forward(torch.from_numpy(example))
    return int(counter.get_total_flops()) // 2


def export(name: str, view: Path, folder: Path) -> int:
    from onnxruntime import quantization

    example, plain = pixels(view, DETECTORS[name][1]), folder / f"{name}.f32.onnx"
    work = export_floats(name, example, folder / "draft.onnx")
    # This folds the norms into the convolutions, without which those are not fused in 8 bits.
    quantization.quant_pre_process(folder / "draft.onnx", plain, skip_symbolic_shape=True)
    (folder / "draft.onnx").unlink()

    def static(source: Path, form: str, operations: list[str]) -> None:
        examples, unsigned = iter([{"pixels": example}]), quantization.QuantType.QUInt8
        reader = type("Reader", (quantization.CalibrationDataReader,), {"get_next": lambda _: next(examples, None)})
        out = folder / f"{name}.{form}.onnx"
        quantization.quantize_static(source, out, reader(), op_types_to_quantize=operations, activation_type=unsigned)

    quantization.quantize_dynamic(plain, folder / f"{name}.dynamic.onnx", op_types_to_quantize=["MatMul", "Gemm"])
    if name == "detr":
        static(plain, "static", ["Conv", "MatMul", "Gemm", "Add", "Relu", "MaxPool"])
        static(folder / f"{name}.dynamic.onnx", "mixed", ["Conv", "Add", "Relu", "MaxPool"])
    return work


def seconds(model: Path, view: Path, runs: int) -> list[float]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = os.cpu_count()
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    inputs, times = {"pixels": pixels(view, DETECTORS[model.name.split(".")[0]][1])}, []
    for _ in range(runs + 2):
        start = time.perf_counter()
        session.run(None, inputs)
        times.append(time.perf_counter() - start)
    return times[2:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", choices=["export", "time"])
    parser.add_argument("--models", type=Path, required=True)
    parser.add_argument("--view", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    folder, view = arguments.models, arguments.view
    if arguments.work == "export":
        folder.mkdir(parents=True, exist_ok=True)
        print(json.dumps({name: export(name, view, folder) for name in DETECTORS}))
    else:
        print(json.dumps({model.stem: seconds(model, view, arguments.runs) for model in sorted(folder.glob("*.onnx"))}))


if __name__ == "__main__":
    main()
