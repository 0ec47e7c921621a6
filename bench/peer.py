"""The usual way to tokenize a tar: soundfile, torchaudio's resampler and transformers' Mimi, one clip at a time."""

import argparse
import io
import json
import tarfile
import time

import soundfile as sf
import torch
from torchaudio.transforms import Resample
from transformers import MimiModel


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input")
    parser.add_argument("output")
    parser.add_argument("--model", required=True)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rank", type=int, default=0)
    parser.add_argument("--processes", type=int, default=1)
    args = parser.parse_args()

    model = MimiModel.from_pretrained(args.model).eval().to(args.device)
    start = time.perf_counter()
    rows = {}
    with tarfile.open(args.input) as tar, torch.inference_mode():
        members = {member.name: member for member in tar}
        # Dealt out longest first, so that the processes finish together.
        clips = sorted((name for name in members if name.endswith(".mp3")), key=lambda name: -members[name].size)
        for name in clips[args.rank :: args.processes]:
            meta = json.load(tar.extractfile(members[name.replace(".mp3", ".json")]))
            if not meta["text"].strip():
                continue
            samples, rate = sf.read(io.BytesIO(tar.extractfile(members[name]).read()))
            waveform = torch.from_numpy(samples).float()[None]
            if rate != 24000:
                waveform = Resample(rate, 24000)(waveform)
            rows[meta["id"]] = model.encode(waveform[None].to(args.device), num_quantizers=8).audio_codes[0].tolist()
    with open(args.output, "w") as file:
        json.dump({"rows": rows, "loopSeconds": time.perf_counter() - start}, file)


if __name__ == "__main__":
    main()
