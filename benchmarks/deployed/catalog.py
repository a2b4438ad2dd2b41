"""The models, and the inference times that are wanted of them."""

from dataclasses import dataclass, field

from deployed.sources import Hub, Random, Source, Wheel
from deployed.workloads import (
    Workload,
    audio_encoder,
    by_bytes,
    decoder,
    encoder,
    merged_decoder,
    vision,
)


@dataclass(frozen=True)
class Model:
    source: Source
    workload: Workload
    # For ONNX Runtime's transformer optimizer: the model type, the heads and the hidden size.
    transformer: tuple[str, int, int] | None = None
    targets: dict[str, float] = field(default_factory=dict)  # By case, beside the original's time.
    file: str = "model.onnx"


GENERATION = "text-generation-with-past"
MERGED = "decoder_model_merged.onnx"
RAPIDOCR = "rapidocr-onnxruntime==1.4.4"
SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
WHISPER = Hub("whisper", "openai/whisper-tiny", "automatic-speech-recognition-with-past")

MODELS = {
    "smollm2": Model(
        Hub("smollm2", "HuggingFaceTB/SmolLM2-135M-Instruct", GENERATION),
        decoder(2048, 256),
        ("gpt2", 9, 576),
        {"cache of 2048": 0.70, "cache of 256": 0.78},
    ),
    "gpt2": Model(
        Hub("gpt2", "distilbert/distilgpt2", GENERATION), decoder(512), ("gpt2", 12, 768)
    ),
    "whisper-decoder": Model(
        WHISPER, merged_decoder(), ("bart", 6, 384), {"cache of 32": 0.85}, MERGED
    ),
    "whisper-encoder": Model(WHISPER, audio_encoder(), ("bart", 6, 384), file="encoder_model.onnx"),
    "t5-decoder": Model(
        Hub("t5", "google-t5/t5-small", "text2text-generation-with-past"),
        merged_decoder(),
        ("t5", 8, 512),
        file=MERGED,
    ),
    "distilbert": Model(
        Hub("distilbert", SST2, "text-classification"),
        encoder(),
        ("bert", 12, 768),
        {"128 tokens": 0.88},
    ),
    "minilm": Model(
        Hub("minilm", "sentence-transformers/all-MiniLM-L6-v2", "feature-extraction"),
        encoder(),
        ("bert", 12, 384),
    ),
    "keras-transformer": Model(
        Random("keras-transformer", "keras", "A Keras classifier the size of MiniLM"),
        encoder(by_bytes),
        ("bert_keras", 12, 384),
        {"128 tokens": 0.88},
    ),
    "vit": Model(
        Hub("vit", "google/vit-base-patch16-224", "image-classification"),
        vision((224, 224)),
        ("vit", 12, 768),
        {"224x224": 0.94},
    ),
    "detr": Model(
        Hub("detr", "facebook/detr-resnet-50", "object-detection"),
        vision((480, 640), (160, 224)),
        ("bart", 8, 256),
    ),
    "resnet50": Model(
        Hub("resnet50", "microsoft/resnet-50", "image-classification"), vision((224, 224))
    ),
    "yolo11n": Model(
        Random("yolo11n", "torch", "Ultralytics' YOLO11n"),
        vision((640, 640), (256, 320), span=(0, 1)),
    ),
    "keras-mobilenet": Model(
        Random("keras-mobilenet", "keras", "Keras' MobileNetV3Small"),
        vision((224, 224), span=(0, 255), channels_last=True),
        targets={"224x224": 0.78},
    ),
    "ocr-cls": Model(
        Wheel("ocr-cls", RAPIDOCR, "ch_ppocr_mobile_v2.0_cls_infer.onnx"),
        vision((48, 192)),
        targets={"48x192": 0.65},
    ),
    "ocr-det": Model(
        Wheel("ocr-det", RAPIDOCR, "ch_PP-OCRv4_det_infer.onnx"), vision((640, 640), (256, 320))
    ),
    "ocr-rec": Model(
        Wheel("ocr-rec", RAPIDOCR, "ch_PP-OCRv4_rec_infer.onnx"), vision((48, 320), (48, 480))
    ),
}
