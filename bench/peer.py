"""What the peers share. `Bench.peers` starts them, and gives each process its rank and output file."""

import argparse
import io
import json
import tarfile
import time

import soundfile as sf


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("input")
    parser.add_argument("--output", required=True)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rank", type=int, default=0)
    parser.add_argument("--processes", type=int, default=1)
    return parser


def share(args, items, size):
    """This process's items. They are dealt out largest first, so that the processes finish together."""
    return sorted(items, key=size, reverse=True)[args.rank :: args.processes]


def tar_clips(args, part=0, parts=1):
    """The metadata, samples and rate of this process's clips in the tar, or of one of its loaders' `parts`."""
    with tarfile.open(args.input) as tar:
        members = {member.name: member for member in tar}
        names = share(args, [name for name in members if name.endswith(".mp3")], lambda name: members[name].size)
        for name in names[part::parts]:
            meta = json.load(tar.extractfile(members[name.replace(".mp3", ".json")]))
            yield meta, *sf.read(io.BytesIO(tar.extractfile(members[name]).read()))


def report(args, rows):
    """Runs a generator of (id, result) to its end, and saves those with the time that it took."""
    start = time.perf_counter()
    result = {"rows": dict(rows), "loopSeconds": time.perf_counter() - start}
    with open(args.output, "w") as file:
        json.dump(result, file)
