"""The mel half of the Tacotron2 job in librosa and torch. It tokenizes nothing, and syncs and checksums no file."""

from pathlib import Path

import librosa
import numpy as np
import peer
import torch


def rows(args):
    window = torch.hann_window(1024, device=args.device)
    for path in peer.share(args, Path(args.input).glob("*/*.wav"), lambda path: path.stat().st_size):
        samples, _ = librosa.load(path, sr=None)
        samples = samples / np.abs(samples).max() * 0.9999
        samples, _ = librosa.effects.trim(samples, top_db=15, frame_length=1024, hop_length=256)
        samples = torch.from_numpy(np.pad(samples, (0, 1280))).to(args.device)
        spectrum = torch.stft(samples, 1024, 256, window=window, return_complex=True).T[:, : len(args.bands)]
        # Several times as fast as `abs`.
        magnitudes = (spectrum.real.square() + spectrum.imag.square()).sqrt()
        mel = (magnitudes @ args.bands).clamp(min=1e-5).log()
        target = Path(args.output).with_name(f"{path.stem}.npz")
        text = np.frombuffer(path.with_suffix(".txt").read_bytes(), np.uint8)[None]
        np.savez(target, mel=mel.cpu().numpy(), tokens=text.astype(np.int64), texts=text)
        yield f"{path.parent.name}/{path.stem}", str(target)


def main():
    args = peer.arguments(__doc__).parse_args()
    bands = librosa.filters.mel(sr=22050, n_fft=1024, n_mels=80, fmax=8000).T
    args.bands = torch.from_numpy(bands[: np.flatnonzero(bands.any(1))[-1] + 1].copy()).to(args.device)
    # librosa loads its parts when they are first used, which does not belong in the loop's time.
    librosa.effects.trim(librosa.load(next(Path(args.input).glob("*/*.wav")), sr=None)[0])
    peer.report(args, rows(args))


if __name__ == "__main__":
    main()
