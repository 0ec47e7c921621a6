"""Usage: manifests.py TAR FOLDER. Unpacks the corpus beside EMOVA's index.csv and IndexTTS2's manifest.jsonl."""

import json
import sys
import tarfile
from pathlib import Path

folder = Path(sys.argv[2])
with tarfile.open(sys.argv[1]) as tar, open(folder / "index.csv", "w") as index:
    with open(folder / "manifest.jsonl", "w") as manifest:
        for member in tar:
            content = tar.extractfile(member).read()
            if member.name.endswith(".mp3"):
                (folder / member.name).write_bytes(content)
                print(member.name, file=index)
            else:
                row = json.loads(content)
                print(json.dumps(row | {"audio": f"{row['id']}.mp3"}), file=manifest)
