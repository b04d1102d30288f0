"""Runs an example's model in transformers, with no server and no paretopack, and prints its predictions as JSON.

It needs the Python of config/models/runtime: python direct.py TASK [FILE...]
"""

import json
import runpy
import sys
from pathlib import Path

import librosa
import torch
import transformers
from PIL import Image

MODELS = Path(__file__).resolve().parents[2] / "config" / "models"
QUERIES = [json.loads(line) for line in (MODELS / "queries.jsonl").read_text().splitlines()]


def embeddings():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenize, model = transformers.AutoTokenizer.from_pretrained(name), transformers.AutoModel.from_pretrained(name)
    texts = [text for row in QUERIES for text in (row["query"], *row["documents"])]
    return {text: model(**tokenize(text, return_tensors="pt")).last_hidden_state[0].mean(0).tolist() for text in texts}


def rerank():
    name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    tokenize = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(name)

    def scores(row, types):
        pairs = (
            tokenize(row["query"], text, return_tensors="pt", return_token_type_ids=types) for text in row["documents"]
        )
        return {text: model(**pair).logits.item() for text, pair in zip(row["documents"], pairs, strict=True)}

    return {"as_trained": [scores(row, True) for row in QUERIES], "untyped": [scores(row, False) for row in QUERIES]}


def detection(*files):
    model, found = runpy.run_path(str(MODELS / "detr.py"))["load"](), []
    processor = transformers.DetrImageProcessorPil(size={"height": 480, "width": 480}, do_pad=False)
    for file in files:
        image = Image.open(file).convert("RGB")
        outputs = model(**processor(image, return_tensors="pt"))
        (own,) = processor.post_process_object_detection(outputs, 0, [(image.height, image.width)])
        for label, score, (x, y, right, bottom) in zip(
            *(own[k].tolist() for k in ("labels", "scores", "boxes")), strict=True
        ):
            box = [x, y, right - x, bottom - y]
            found.append({"image_id": int(Path(file).stem), "category_id": label, "score": score, "bbox": box})
    return found


def speech(*files):
    processor = transformers.AutoProcessor.from_pretrained("openai/whisper-tiny")
    model = transformers.AutoModelForSpeechSeq2Seq.from_pretrained("openai/whisper-tiny")
    clips = (processor(librosa.load(file, sr=16000)[0], sampling_rate=16000, return_tensors="pt") for file in files)
    return [processor.batch_decode(model.generate(**clip), skip_special_tokens=True)[0] for clip in clips]


if __name__ == "__main__":
    with torch.inference_mode():
        task = {task.__name__: task for task in (embeddings, rerank, detection, speech)}[sys.argv[1]]
        print(json.dumps(task(*sys.argv[2:])))
