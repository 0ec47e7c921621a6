"""Drives Python's Hub clients for hub.check.ts. Each command prints one JSON value."""

import hashlib
import json
import sys
from pathlib import Path

from huggingface_hub import HfApi, hf_hub_download, snapshot_download


def digests(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def round_trip(repo, folder):
    api = HfApi()
    api.create_repo(repo, repo_type="dataset", private=True)
    api.create_repo(repo, repo_type="dataset", exist_ok=True)
    api.upload_folder(repo_id=repo, repo_type="dataset", folder_path=folder)
    return {
        "listed": sorted(api.list_repo_files(repo, repo_type="dataset")),
        "notes": Path(hf_hub_download(repo, "notes.txt", repo_type="dataset")).read_text(),
        "snapshot": digests(snapshot_download(repo, repo_type="dataset")),
    }


def write_parquet(path, first):
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table({"id": [int(first), int(first) + 1]}), path)


def load(repo):
    import datasets

    # Otherwise it asks the dataset viewer, which is another host.
    datasets.config.USE_PARQUET_EXPORT = False
    modes = (False, True)
    return [[row["id"] for row in datasets.load_dataset(repo, split="train", streaming=mode)] for mode in modes]


def download(repo, *files):
    return [hf_hub_download(repo, file) for file in files]


if __name__ == "__main__":
    commands = {command.__name__: command for command in (round_trip, write_parquet, load, download)}
    print(json.dumps(commands[sys.argv[1]](*sys.argv[2:])))
