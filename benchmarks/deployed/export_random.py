"""Export a full-size network whose weights are random.

Usage: export_random.py NAME FILE

It runs in the environment of the network's exporter, which sources.py makes. No weight is left
trivial, and batch statistics are measured on a batch, so that the output depends on the input.
"""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

OPSET = 17
RANDOM = np.random.default_rng(0)


def checkers(size: int) -> Any:
    """Images with full contrast at many scales. With statistics from mere noise, a picture's edges
    would give huge activations, and the network would magnify every rounding."""
    cells = (1, 2, 4, 8, 16, 32, 80, 160)
    grids = ((RANDOM.integers(0, 2, (size // c, size // c, 3)), c) for c in cells)
    return np.stack([grid.repeat(c, 0).repeat(c, 1) for grid, c in grids]).astype(np.float32)


def jitter(keras_model: Any) -> None:
    for weight in keras_model.weights:
        if weight.name in ("bias", "beta", "gamma"):
            weight.assign_add(RANDOM.normal(0, 0.1, weight.shape))


def keras_transformer(path: Path) -> None:
    """A classifier with the sizes of MiniLM-L6."""
    import keras
    from keras import layers

    keras.utils.set_random_seed(0)
    width, heads = 384, 12
    ids, mask = (
        keras.Input((None,), dtype="int32", name=n) for n in ("input_ids", "attention_mask")
    )
    keys = keras.ops.expand_dims(keras.ops.cast(mask, "bool"), 1)
    x = layers.Embedding(
        30522, width, embeddings_initializer=keras.initializers.RandomNormal(0, 1)
    )(ids)
    for _ in range(6):
        attended = layers.MultiHeadAttention(heads, width // heads)(x, x, attention_mask=keys)
        x = layers.LayerNormalization(epsilon=1e-6)(x + attended)
        inner = layers.Dense(4 * width, lambda t: keras.ops.gelu(t, approximate=True))(x)
        x = layers.LayerNormalization(epsilon=1e-6)(x + layers.Dense(width)(inner))
    model = keras.Model([ids, mask], layers.Dense(3)(layers.GlobalAveragePooling1D()(x)))
    jitter(model)
    model([np.ones((1, 4), np.int32)] * 2)
    model.export(path, format="onnx", opset_version=OPSET, verbose=False)


def keras_mobilenet(path: Path) -> None:
    import keras

    keras.utils.set_random_seed(0)
    model = keras.applications.MobileNetV3Small((224, 224, 3), weights=None)
    jitter(model)
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(RANDOM.uniform(0, 255, (8, 224, 224, 3)).astype(np.float32), training=True)
    model.export(path, format="onnx", opset_version=OPSET, verbose=False)


def yolo11n(path: Path) -> None:
    import torch
    from ultralytics import YOLO

    torch.manual_seed(0)
    yolo = YOLO("yolo11n.yaml")
    with torch.no_grad():
        for layer in yolo.model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 1.0
                layer.weight.uniform_(0.4, 0.6)
                layer.bias.normal_(0, 0.1)
        yolo.model.train()(torch.from_numpy(checkers(320)).permute(0, 3, 1, 2))
    with tempfile.TemporaryDirectory() as folder:
        yolo.model.pt_path = f"{folder}/yolo11n.pt"  # The export goes beside this.
        shutil.move(yolo.export(format="onnx", opset=OPSET, dynamic=True, simplify=False), path)


NETWORKS = {
    "keras-transformer": keras_transformer,
    "keras-mobilenet": keras_mobilenet,
    "yolo11n": yolo11n,
}

if __name__ == "__main__":
    NETWORKS[sys.argv[1]](Path(sys.argv[2]))
