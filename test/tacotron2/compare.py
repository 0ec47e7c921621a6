"""Opens a dataset with numpy, and prints how far it lies from what the reference makes of the same recordings."""

import json
import sys
from pathlib import Path

import numpy as np
import soundfile as sf
import yaml

sys.path.insert(0, str(Path(__file__).parent.parent / "fixtures/tacotron2"))
import reference  # noqa: E402


def compare(recordings, output, front_end, changes):
    config = reference.CONFIG | changes
    rate = config["sampling_rate"]
    worst = {"mel": 0, "embed": 0, "sound": 0, "clips": 0, "tests": 0, "rows": 0}

    def note(name, actual, expected):
        assert actual.shape == expected.shape, (name, actual.shape, expected.shape)
        worst[name] = max(worst[name], float(np.abs(actual - expected).max()))

    for speaker in sorted(Path(recordings).iterdir()):
        folder = Path(output) / speaker.name
        assert yaml.safe_load((folder / "data.yaml").read_text()) == config
        embeddings = []
        for path in sorted(path for path in speaker.iterdir() if path.suffix != ".json"):
            meta = json.loads(path.with_suffix(".json").read_text())
            texts = [meta["text"], *meta.get("also", [])]
            samples = reference.prepared(path, config)
            embeddings.append(reference.embedding(getattr(reference, front_end)(samples, rate)))
            # Only rows of unequal length may need a pickle.
            clip = np.load(folder / f"{path.stem}.npz", allow_pickle=len(texts) > 1)
            assert clip.zip.testzip() is None and clip.files == ["mel", "tokens", "texts"]
            assert clip["mel"].dtype == np.float32
            note("mel", clip["mel"], reference.mel(samples, config))
            assert [row.tobytes().decode() for row in clip["texts"]] == texts
            assert all(row.dtype == np.int64 and row[-1] == 0 and 10 < row.max() < 111 for row in clip["tokens"])
            worst["clips"] += 1
            worst["rows"] += len(clip["tokens"])
            if (sound := folder / "tests" / f"{path.stem}.wav").exists():
                assert sf.info(sound).samplerate == rate
                note("sound", sf.read(sound, dtype="int16")[0], np.trunc(samples * 32767))
                worst["tests"] += 1
        embeds = np.load(folder / "embeds.npz")
        assert embeds["count"].shape == () and embeds["count"].dtype == np.int64
        assert embeds["count"] == len(embeddings) and embeds["embed"].dtype == np.float32
        note("embed", embeds["embed"], np.mean(embeddings, 0, keepdims=True))
    return worst


print(json.dumps([compare(*job) for job in json.loads(sys.argv[1])]))
