"""The mel half of the Tacotron2 job in librosa and torch. It tokenizes nothing, and syncs and checksums no file."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import librosa
import numpy as np
import peer
import torch


def by_convolution(window, bands):
    """As Tacotron's own code does it: a convolution with the Fourier basis."""
    basis = torch.fft.rfft(torch.diag(window.double())).T
    kernels = torch.cat([basis.real, basis.imag]).float()[:, None]

    def transform(samples):
        padded = torch.nn.functional.pad(samples[None, None], (512, 512), "reflect")
        real, imaginary = torch.nn.functional.conv1d(padded, kernels, stride=256)[0].chunk(2)
        return (real.square() + imaginary.square()).sqrt().T @ bands

    return transform


def by_fft(window, bands):
    """Only the bins that are used, and without `abs`, which is slow on complex numbers."""
    bands = bands[: bands.any(1).nonzero().max() + 1].contiguous()

    def transform(samples):
        spectrum = torch.stft(samples, 1024, 256, window=window, return_complex=True).T[:, : len(bands)]
        return (spectrum.real.square() + spectrum.imag.square()).sqrt() @ bands

    return transform


def main():
    parser = peer.arguments(__doc__)
    parser.add_argument("--tuned", action="store_true")
    args = parser.parse_args()
    bands = torch.from_numpy(librosa.filters.mel(sr=22050, n_fft=1024, n_mels=80, fmax=8000).T).to(args.device)
    transform = (by_fft if args.tuned else by_convolution)(torch.hann_window(1024, device=args.device), bands)

    def process(path):
        samples, _ = librosa.load(path, sr=None)
        samples = samples / np.abs(samples).max() * 0.9999
        samples, _ = librosa.effects.trim(samples, top_db=15, frame_length=1024, hop_length=256)
        mel = transform(torch.from_numpy(np.pad(samples, (0, 1280))).to(args.device)).clamp(min=1e-5).log()
        target = Path(args.output).with_name(f"{path.stem}.npz")
        text = np.frombuffer(path.with_suffix(".txt").read_bytes(), np.uint8)[None]
        np.savez(target, mel=mel.cpu().numpy(), tokens=text.astype(np.int64), texts=text)
        return f"{path.parent.name}/{path.stem}", str(target)

    paths = peer.share(args, Path(args.input).glob("*/*.wav"), lambda path: path.stat().st_size)
    # librosa loads its parts when they are first used, which does not belong in the loop's time.
    process(paths[-1])
    peer.report(args, (map if args.tuned else ThreadPoolExecutor().map)(process, paths))


if __name__ == "__main__":
    main()
