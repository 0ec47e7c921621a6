"""Writes a folder of four speakers like LJSpeech's one: WAV clips of 2 to 11 s at 22,050 Hz, each with a .txt."""

import argparse
from pathlib import Path

import numpy as np
import soundfile as sf
import torch
from corpus import speech_files
from torchaudio.functional import resample

RATE = 22050


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--minutes", type=float, required=True)
    parser.add_argument("--speech", help="a folder of recordings; by default the bundled sample")
    args = parser.parse_args()

    recordings = [sf.read(file, dtype="float32", always_2d=True) for file in speech_files(args.speech)]
    speech = np.concatenate([resample(torch.from_numpy(x.mean(1)), own, RATE).numpy() for x, own in recordings])
    speech = np.tile(speech, 2 + 11 * RATE // len(speech))
    random = np.random.default_rng(0)
    total, index = 0, 0
    while total < args.minutes * 60:
        seconds = random.uniform(2, 11)
        start = random.integers(len(speech) - 11 * RATE)
        path = args.output / f"speaker{index % 4}" / f"{index:06}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        sf.write(path, speech[start : start + int(seconds * RATE)] * random.uniform(0.4, 0.9), RATE)
        path.with_suffix(".txt").write_text("Some words of a length that suits the clip. " * round(seconds / 3))
        total, index = total + seconds, index + 1


if __name__ == "__main__":
    main()
