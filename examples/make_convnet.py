"""Writes convnet.onnx beside this script: a small classifier, with what exporters leave behind."""

from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper

GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
convnet (float[batch, 3, 16, 16] image) => (float[batch, 10] probabilities)
<int64 zero = {0}, int64[1] front = {0}, int64[1] rest = {-1}, float low = {0}, float high = {6}>
{
  [conv1] c1 = Conv <pads = [1, 1, 1, 1]> (image, w1)
  [bn1] n1 = BatchNormalization(c1, scale1, bias1, mean1, var1)
  [relu1] r1 = Relu(n1)
  [conv2] c2 = Conv <strides = [2, 2]> (r1, w2)
  [bn2] n2 = BatchNormalization(c2, scale2, bias2, mean2, var2)
  [relu2] r2 = Relu(n2)
  [clip2] capped = Clip(r2, low, high)
  [pool] pooled = GlobalAveragePool(capped)
  [shape] extents = Shape(pooled)
  [gather] count = Gather(extents, zero)
  [unsqueeze] counts = Unsqueeze(count, front)
  [concat] target = Concat <axis = 0> (counts, rest)
  [flatten] features = Reshape(pooled, target)
  [dropout] kept = Dropout(features)
  [matmul] product = MatMul(kept, w3)
  [add] logits = Add(product, bias3)
  [softmax] probabilities = Softmax(logits)
}
"""


def main() -> None:
    rng = np.random.default_rng(0)
    weights = {
        "w1": rng.normal(0, 0.2, (8, 3, 3, 3)),
        "w2": rng.normal(0, 0.2, (8, 8, 3, 3)),
        "w3": rng.normal(0, 0.2, (8, 10)),
        "bias3": rng.normal(0, 0.2, 10),
    }
    for layer in (1, 2):
        for name in ("scale", "bias", "mean", "var"):
            weights[f"{name}{layer}"] = rng.uniform(0.5, 1.5, 8)
    model = onnx.parser.parse_model(GRAPH)
    model.graph.initializer.extend(
        numpy_helper.from_array(values.astype(np.float32), name) for name, values in weights.items()
    )
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, Path(__file__).with_name("convnet.onnx"))


if __name__ == "__main__":
    main()
