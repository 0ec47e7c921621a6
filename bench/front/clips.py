"""Encodes clips of the bundled speech into a folder: 24 kHz mono, in the format that the ending names."""

import argparse
import io
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import soundfile as sf

RATE = 24000
SOUNDFILE = {"wav": ("WAV",), "flac": ("FLAC",), "mp3": ("MP3",), "ogg": ("OGG", "VORBIS"), "opus": ("OGG", "OPUS")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("ending")
    parser.add_argument("seconds", type=float, nargs="+")
    args = parser.parse_args()

    with tarfile.open(Path(__file__).parents[2] / "sample/speech.tar") as tar:
        recordings = [sf.read(io.BytesIO(tar.extractfile(m).read())) for m in tar if m.name.endswith(".mp3")]
    speech = np.concatenate([x for x, rate in recordings if rate == RATE and x.ndim == 1])
    random = np.random.default_rng(0)
    for index, seconds in enumerate(args.seconds):
        samples = speech.take(random.integers(len(speech)) + np.arange(int(seconds * RATE)), mode="wrap")
        samples *= random.uniform(0.4, 0.9)
        path = args.folder / f"{index}.{args.ending}"
        if args.ending in SOUNDFILE:
            sf.write(path, samples, RATE, **dict(zip(["format", "subtype"], SOUNDFILE[args.ending], strict=False)))
        else:
            command = ["ffmpeg", "-v", "error", "-f", "f64le", "-ar", str(RATE), "-i", "-", path]
            subprocess.run(command, input=samples.tobytes(), check=True)


if __name__ == "__main__":
    main()
