"""Writes a tar in Emilia's layout: mp3 clips of 3 to 30 s at Emilia's mix of sample rates, cut from some speech."""

import argparse
import io
import json
import tarfile
from pathlib import Path

import numpy as np
import soundfile as sf
import torch
from torchaudio.functional import resample

RATES = {24000: 0.58, 32000: 0.38, 44100: 0.04}
# Encoding mp3 is slow, so a corpus for a GPU repeats its audio after so many clips.
DISTINCT = 1000


def speech_files(folder):
    if folder:
        return sorted(path for path in Path(folder).rglob("*") if path.suffix in (".wav", ".flac", ".mp3"))
    with tarfile.open(Path(__file__).parent.parent / "sample/speech.tar") as tar:
        return [io.BytesIO(tar.extractfile(member).read()) for member in tar if member.name.endswith(".mp3")]


def add(tar, name, content):
    info = tarfile.TarInfo(name)
    info.size = len(content)
    tar.addfile(info, io.BytesIO(content))


def cut(speech, random):
    rate = int(random.choice(list(RATES), p=list(RATES.values())))
    seconds = min(30, 3 + random.exponential(7))
    start = random.integers(len(speech[rate]))
    samples = speech[rate].take(np.arange(start, start + int(seconds * rate)), mode="wrap")
    mp3 = io.BytesIO()
    sf.write(mp3, samples * random.uniform(0.4, 0.9), rate, format="MP3")
    return seconds, mp3.getvalue()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output")
    parser.add_argument("--minutes", type=float, required=True)
    parser.add_argument("--speech", help="a folder of recordings; by default the bundled sample")
    args = parser.parse_args()

    recordings = [sf.read(file, dtype="float32", always_2d=True) for file in speech_files(args.speech)]
    speech = {
        rate: np.concatenate([resample(torch.from_numpy(x.mean(1)), own, rate).numpy() for x, own in recordings])
        for rate in RATES
    }
    random = np.random.default_rng(0)
    total = 0
    clips = []
    with tarfile.open(args.output, "w") as tar:
        for index in range(10**9):
            if total >= args.minutes * 60:
                break
            if index < DISTINCT:
                clips.append(cut(speech, random))
            seconds, mp3 = clips[index % DISTINCT]
            key = f"EN_B00000_S{index // 10:05}_W{index:06}"
            text = " Some words of a length that suits the clip." * round(seconds / 3)
            meta = {"id": key, "text": text, "duration": seconds, "speaker": key[:16], "language": "en", "dnsmos": 3.2}
            add(tar, f"{key}.json", json.dumps(meta).encode())
            add(tar, f"{key}.mp3", mp3)
            total += seconds


if __name__ == "__main__":
    main()
