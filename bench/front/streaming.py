"""Streams tar shards with `datasets`, decodes them with soundfile and resamples with torchaudio. Writes no dataset."""

import functools
import io
import sys
from pathlib import Path

import soundfile as sf
import torch
from datasets import Value, load_dataset
from torchaudio.transforms import Resample

sys.path.append(str(Path(__file__).parent.parent))
from peer import arguments, report


@functools.cache
def resampler(rate):
    return Resample(rate, 24000)


def rows(urls):
    dataset = load_dataset("webdataset", data_files=urls, split="train", streaming=True)
    # As an Audio column, it would need torchcodec.
    for row in dataset.cast_column("mp3", {"bytes": Value("binary"), "path": Value("string")}):
        samples, rate = sf.read(io.BytesIO(row["mp3"]["bytes"]), dtype="float32")
        yield row["json"]["id"], len(resampler(rate)(torch.from_numpy(samples))) / 24000


args = arguments(__doc__).parse_args()
report(args, rows(args.input.split(",")[args.rank :: args.processes]))
