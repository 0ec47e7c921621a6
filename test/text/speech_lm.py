"""VyvoTTS's rows and CSM's batches as their training code defines them, made with PyTorch from a tar of 24 kHz clips.

speech_lm.py TAR JOBS prints a result for each job in the JSON list JOBS. A job with `train` also trains on that output.
"""

import functools
import io
import json
import sys
import tarfile
from pathlib import Path

import datasets
import soundfile
import torch
from safetensors.torch import load_file
from snac import SNAC
from torch.nn.utils.rnn import pad_sequence
from transformers import MimiModel, PreTrainedTokenizerFast, Qwen3Config, Qwen3ForCausalLM

# End of text; start and end of speech, of human and of AI; padding; the first audio token.
IDS = {
    "qwen3": (151645, 151670, 151671, 151672, 151673, 151674, 151675, 151676, 151679),
    "lfm2": (7, 64401, 64402, 64403, 64404, 64405, 64406, 64407, 64410),
    "lfm2_5": (7, 64401, 64402, 64403, 64404, 64405, 64406, 64407, 64410),
    "llama3": (128009, 128257, 128258, 128259, 128260, 128261, 128262, 128263, 128266),
}


def clips(job):
    with tarfile.open(sys.argv[1]) as tar:
        for name in [name for name in tar.getnames() if name.endswith(".json")]:
            meta = json.load(tar.extractfile(name))
            wav = io.BytesIO(tar.extractfile(name.replace(".json", ".wav")).read())
            samples = torch.from_numpy(soundfile.read(wav, dtype="float32", always_2d=True)[0])
            if meta["text"].strip():
                yield meta, (samples[:, job["channel"]] if "channel" in job else samples.mean(1))[None, None]


@functools.cache
def load(kind, name):
    if kind == "tokenizer":
        return PreTrainedTokenizerFast(tokenizer_file=name)
    if kind == "mimi":
        return MimiModel.from_pretrained(name).eval()
    model = SNAC.from_config(Path(name) / "config.json").eval()
    model.load_state_dict(load_file(Path(name) / "model.safetensors"), strict=False)
    return model


def frames_of(job, audio):
    model = load(job["codec"], job["model"])
    if job["codec"] == "mimi":
        return model.encode(audio, num_quantizers=8).audio_codes[0].T.tolist(), model.config.codebook_size
    a, b, c = (codes[0].tolist() for codes in model.encode(audio))
    order = [(a[i], b[2 * i], c[4 * i], c[4 * i + 1], b[2 * i + 1], c[4 * i + 2], c[4 * i + 3]) for i in range(len(a))]
    return order, 4096


def vyvotts(job):
    end_text, speech, end_speech, human, end_human, ai, end_ai, _, first = IDS[job["layout"]]
    key = {"firstCode": lambda frame: frame[0], "wholeFrame": tuple}.get(job.get("dropRepeats"))
    for meta, audio in clips(job):
        frames, size = frames_of(job, audio)
        kept = frames[:1]
        for frame in frames[1:]:
            if not key or key(frame) != key(kept[-1]):
                kept.append(frame)
        text = f"{meta['speaker']}: {meta['text'].strip()}" if meta.get("speaker") else meta["text"].strip()
        prompt = [human, *load("tokenizer", job["tokenizer"]).encode(text), end_text, end_human]
        tokens = [first + place * size + code for frame in kept for place, code in enumerate(frame)]
        answer = [ai, speech, *tokens, end_speech, end_ai]
        yield {
            "id": meta["id"],
            "input_ids": prompt + answer,
            "labels": ([-100] * len(prompt) if job.get("maskPrompt") else prompt) + answer,
            "attention_mask": [1] * len(prompt + answer),
        }


def csm(job):
    tokenizer, blank = load("tokenizer", job["tokenizer"]), -1 if job["form"] == "script" else 0
    bos, eos = tokenizer.convert_tokens_to_ids(["<|begin_of_text|>", "<|end_of_text|>"])
    texts, sounds = [], []
    for meta, audio in clips(job):
        texts.append([bos, *tokenizer.encode(f"[0]{meta['text']}", add_special_tokens=False), eos])
        cut = audio[..., : int(24000 * job["maxSeconds"])] if "maxSeconds" in job else audio
        codes = load("mimi", job["model"]).encode(cut, num_quantizers=32).audio_codes[0].T
        sounds.append(codes if blank else torch.cat([codes, torch.zeros_like(codes[:1])]))
    tokens = torch.full((len(texts), max(map(len, texts)) + max(map(len, sounds)), 33), blank)
    mask = torch.zeros_like(tokens)
    for row, (text, codes) in enumerate(zip(texts, sounds, strict=True)):
        start, end = len(text), len(text) + len(codes)
        tokens[row, :start, :32], tokens[row, :start, 32], mask[row, :start, 32] = 0, torch.tensor(text), 1
        tokens[row, start:end, :32], mask[row, start:end, :32] = codes, 1
    return {"shape": list(tokens.shape), "tokens": tokens.flatten().tolist(), "mask": mask.flatten().tolist()}


def train(folder, vocab_size, layout):
    """The losses of a few steps, with the rows loaded and padded as VyvoTTS's trainers do."""
    rows = datasets.load_from_disk(folder)["train"].with_format("torch")[:2]
    padding = {"input_ids": IDS[layout][-2], "attention_mask": 0, "labels": -100}
    batch = {name: pad_sequence(list(rows[name]), True, value) for name, value in padding.items()}
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "head_dim": 8, "num_hidden_layers": 1}
    model = Qwen3ForCausalLM(Qwen3Config(vocab_size=vocab_size, num_attention_heads=2, num_key_value_heads=2, **sizes))
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.03)
    for _ in range(4):
        loss = model(**batch).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        yield loss.item()


results = []
for job in json.loads(sys.argv[2]):
    with torch.no_grad():
        results.append(csm(job) if "form" in job else {"rows": list(vyvotts(job))})
    if "train" in job:
        results[-1]["losses"] = list(train(*job["train"], job["layout"]))
print(json.dumps(results))
