"""Prints, as JSON, what torch and numpy find in an EMOVA cache and an IndexTTS2 dataset.

Usage: emova_indextts2.py CACHE DATASET VALIDATION_SHARE AUDIO...
"""

import hashlib
import json
import os
import sys
from pathlib import Path

import numpy as np
import torch


def tokens(cache, audio):
    digest = hashlib.sha1(os.path.abspath(audio).encode()).hexdigest()
    path = Path(cache, digest[:2], digest[2:4], f"{digest}.pt")
    tensor = torch.load(path, weights_only=True)
    assert tensor.dtype == torch.int64 and tensor.is_contiguous()
    assert torch.equal(tensor, torch.load(path, weights_only=True, mmap=True))
    return tensor.tolist()


def rows(path):
    return [json.loads(line) for line in path.open(encoding="utf-8")]


def split(root, name, share):
    def load(path, dtype):
        array = np.load(root / path, allow_pickle=False)
        assert array.dtype == dtype, path
        return array

    clips = {}
    for row in rows(root / f"{name}_manifest.jsonl"):
        place = int(hashlib.sha1(row["id"].encode()).hexdigest(), 16) % 10**6 / 10**6
        assert (place < share) == (name == "val"), row["id"]
        clips[row["id"]] = {
            "text_ids": load(row["text_ids_path"], np.int32).tolist(),
            "codes": load(row["codes_path"], np.int32).tolist(),
            "condition": load(row["condition_path"], np.float32).tolist(),
            "emo_vec": load(row["emo_vec_path"], np.float32).tolist(),
        }
    pairs = rows(root / f"gpt_pairs_{name}.jsonl")
    assert pairs
    for pair in pairs:
        target, prompt = clips[pair["target_id"]], clips[pair["prompt_id"]]
        assert load(pair["target_text_ids_path"], np.int32).tolist() == target["text_ids"]
        assert load(pair["target_codes_path"], np.int32).tolist() == target["codes"]
        assert load(pair["prompt_condition_path"], np.float32).tolist() == prompt["condition"]
        assert load(pair["prompt_emo_vec_path"], np.float32).tolist() == prompt["emo_vec"]
        lengths = pair["target_text_len"], pair["target_code_len"], pair["prompt_condition_len"]
        assert lengths == (len(target["text_ids"]), len(target["codes"]), len(prompt["condition"]))
    return clips


cache, dataset, share, *audio = sys.argv[1:]
clips = split(Path(dataset), "train", float(share)) | split(Path(dataset), "val", float(share))
print(json.dumps({"tokens": [tokens(cache, path) for path in audio], "clips": clips}))
