"""Usage: seed.py emova|indextts2 FOLDER. Saves checkpoints of the published sizes, with seeded weights."""

import sys
from pathlib import Path

from safetensors.torch import save_file

sys.path.insert(0, str(Path(__file__).parent.parent / "test/fixtures"))
folder = Path(sys.argv[2])
if sys.argv[1] == "emova":
    from emova import model

    save_file(model.seeded().state, folder / "model.safetensors")
else:
    from indextts2 import model

    model.save(folder, *model.seeded())
