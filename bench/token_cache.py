"""EMOVA's token cache as its script makes it: librosa's kaiser_best, one clip at a time, and a torch.save for each."""

import hashlib
import sys
from pathlib import Path

import librosa
import torch
from peer import arguments, report, share
from safetensors.torch import load_file

sys.path.insert(0, str(Path(__file__).parent.parent / "test/fixtures"))
from emova import model  # noqa: E402
from layers import Tensors  # noqa: E402


def rows(args, tensors):
    index = Path(args.input)
    for path in share(args, [index.parent / name for name in index.read_text().split()], lambda p: p.stat().st_size):
        samples, _ = librosa.load(path, sr=16000, res_type="kaiser_best")
        codes = model.codes(model.digits(torch.from_numpy(samples).to(args.device), tensors)).unique_consecutive()
        digest = hashlib.sha1(str(path).encode()).hexdigest()
        torch.save(codes[None].cpu(), Path(args.output).with_name(f"{digest}.pt"))
        yield str(path), codes.tolist()


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--model", required=True)
    args = parser.parse_args()
    report(args, rows(args, Tensors(load_file(Path(args.model) / "model.safetensors", args.device))))
