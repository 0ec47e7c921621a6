"""The usual way to tokenize a tar: soundfile, the first channel, torchaudio's resampler, and one clip at a time."""

import torch
from peer import arguments, report, tar_clips
from torchaudio.transforms import Resample


def mimi(args):
    from transformers import MimiModel

    model = MimiModel.from_pretrained(args.model).eval().to(args.device)
    return lambda waveform: model.encode(waveform, num_quantizers=8).audio_codes[0].tolist()


def snac(args):
    from snac import SNAC

    model = SNAC.from_pretrained(args.model).eval().to(args.device)
    return lambda waveform: [codes[0].tolist() for codes in model.encode(waveform)]


def rows(args, encode):
    for meta, samples, rate in tar_clips(args):
        if not meta["text"].strip():
            continue
        waveform = torch.from_numpy(samples[:, 0] if samples.ndim > 1 else samples).float()[None]
        if rate != 24000:
            waveform = Resample(rate, 24000)(waveform)
        yield meta["id"], encode(waveform[None].to(args.device))


def main():
    codecs = {"mimi": mimi, "snac": snac}
    parser = arguments(__doc__)
    parser.add_argument("--codec", choices=codecs, required=True)
    parser.add_argument("--model", required=True)
    args = parser.parse_args()
    encode = codecs[args.codec](args)
    with torch.inference_mode():
        report(args, rows(args, encode))


if __name__ == "__main__":
    main()
