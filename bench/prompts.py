"""IndexTTS2's arrays as its script makes them, one clip at a time, less its text normaliser and second resampling.

Like the script, it runs all 24 layers of w2v-BERT. Tuned, it stops after the 17 that count.
"""

import json
import sys
from pathlib import Path

import numpy as np
import sentencepiece
import soundfile as sf
import torch
from peer import arguments, report, share
from safetensors.torch import load_file
from torchaudio.functional import resample
from transformers import Wav2Vec2BertModel

sys.path.insert(0, str(Path(__file__).parent.parent / "test/fixtures"))
from indextts2 import model  # noqa: E402
from layers import Tensors  # noqa: E402


def rows(args, tokenizer, w2v_bert, stats, codec, gpt):
    manifest = Path(args.input)
    for row in share(args, map(json.loads, manifest.read_text().splitlines()), lambda row: row["duration"]):
        samples, rate = sf.read(manifest.parent / row["audio"], dtype="float32")
        x, valid = model.features(resample(torch.from_numpy(samples), rate, 16000), w2v_bert, stats)
        condition, emotion = model.conditioning(x, valid, gpt)
        codes = model.similarities(x, codec).argmax(1).int()
        text = torch.tensor(tokenizer.encode(row["text"].upper()), dtype=torch.int32)
        stem = Path(args.output).with_name(row["id"])
        for name, array in {"codes": codes, "condition": condition, "emo_vec": emotion, "text_ids": text}.items():
            np.save(f"{stem}.{name}.npy", array.cpu().numpy())
        yield row["id"], str(stem)


def main():
    parser = arguments(__doc__)
    for name in ["--model", "--features", "--tokenizer"]:
        parser.add_argument(name, required=True)
    parser.add_argument("--tuned", action="store_true")
    args = parser.parse_args()
    folder = Path(args.model)
    w2v_bert = Wav2Vec2BertModel.from_pretrained(args.features).eval()
    if args.tuned:
        del w2v_bert.encoder.layers[17:]
    stats = torch.load(folder / "wav2vec2bert_stats.pt", args.device)
    codec = Tensors(load_file(folder / "semantic_codec/model.safetensors", args.device))
    gpt = torch.load(folder / "gpt.pth", args.device, mmap=True)
    tokenizer = sentencepiece.SentencePieceProcessor(args.tokenizer)
    report(args, rows(args, tokenizer, w2v_bert.to(args.device), stats, codec, Tensors(gpt.get("model", gpt))))


if __name__ == "__main__":
    main()
