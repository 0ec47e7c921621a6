"""The usual ways to tokenize a tar: soundfile, the first channel, torchaudio's resampler, then PyTorch or ONNX."""

import math

import torch
from peer import arguments, report, tar_clips
from torchaudio.transforms import Resample

RATE = 24000
# Samples per code of the first codebook.
FRAME = {"mimi": 1920, "snac": 2048}


# An engine maps [clips, 1, samples] to a [clips, codes] array per codebook.
def mimi(args):
    from transformers import MimiModel

    model = MimiModel.from_pretrained(args.model).eval().to(args.device)
    return lambda waveforms: model.encode(waveforms.to(args.device), num_quantizers=8).audio_codes.cpu().unbind(1)


def snac(args):
    from snac import SNAC

    model = SNAC.from_pretrained(args.model).eval().to(args.device)
    return lambda waveforms: [codes.cpu() for codes in model.encode(waveforms.to(args.device))]


def onnx(args):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(args.onnx, options, ["CPUExecutionProvider"])
    return lambda waveforms: session.run(None, {"waveform": waveforms.numpy()})


def clips(args, **share):
    for meta, samples, rate in tar_clips(args, **share):
        if meta["text"].strip():
            waveform = torch.from_numpy(samples[:, 0] if samples.ndim > 1 else samples).float()
            yield meta["id"], waveform if rate == RATE else Resample(rate, RATE)(waveform)


def one_by_one(args, encode):
    for key, waveform in clips(args):
        yield key, [codes[0].tolist() for codes in encode(waveform[None, None])]


class Batches(torch.utils.data.IterableDataset):
    """Clips of similar length, padded to whole seconds so that cuDNN meets few shapes."""

    def __init__(self, args):
        self.args = args

    def __iter__(self):
        worker = torch.utils.data.get_worker_info()
        waiting = {}
        for key, waveform in clips(self.args, part=worker.id, parts=worker.num_workers):
            seconds = math.ceil(len(waveform) / RATE)
            waiting.setdefault(seconds, []).append((key, waveform))
            if len(waiting[seconds]) * seconds >= self.args.batch_seconds:
                yield self.padded(seconds, waiting.pop(seconds))
        for seconds, batch in waiting.items():
            yield self.padded(seconds, batch)

    @staticmethod
    def padded(seconds, batch):
        rows = [torch.nn.functional.pad(waveform, (0, seconds * RATE - len(waveform))) for _, waveform in batch]
        return {key: len(waveform) for key, waveform in batch}, torch.stack(rows)[:, None]


def batched(args, encode):
    """Padding changes the codes at a clip's end, as it does for all who batch these models."""
    options = {"batch_size": None, "num_workers": args.loaders, "pin_memory": args.device != "cpu"}
    for lengths, waveforms in torch.utils.data.DataLoader(Batches(args), **options):
        codebooks = encode(waveforms)
        rates = [codes.shape[1] // codebooks[0].shape[1] for codes in codebooks]
        for row, (key, length) in enumerate(lengths.items()):
            frames = math.ceil(length / FRAME[args.codec])
            yield key, [codes[row, : frames * rate].tolist() for codes, rate in zip(codebooks, rates, strict=True)]


def main():
    codecs = {"mimi": mimi, "snac": snac}
    parser = arguments(__doc__)
    parser.add_argument("--codec", choices=codecs, required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--onnx", help="run this graph of export.py instead of PyTorch")
    parser.add_argument("--batch-seconds", type=float, help="pad clips into batches of so much audio")
    parser.add_argument("--loaders", type=int, default=1, help="processes that decode for the batches")
    args = parser.parse_args()
    encode = (onnx if args.onnx else codecs[args.codec])(args)
    with torch.inference_mode():
        report(args, (batched if args.batch_seconds else one_by_one)(args, encode))


if __name__ == "__main__":
    main()
