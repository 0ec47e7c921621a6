"""Prints, as JSON, what Hugging Face `datasets` makes of an output: its features and rows, by split."""

import json
import sys

import datasets

# Otherwise it asks the real Hub's viewer about the dataset.
datasets.config.USE_PARQUET_EXPORT = False
loader, location = sys.argv[1:]
if loader == "stream":
    loaded = datasets.load_dataset(location, streaming=True)
else:
    loaded = getattr(datasets, loader)(location)
splits = {name: {"features": str(split.features), "rows": list(split)} for name, split in loaded.items()}
print(json.dumps(splits, default=list))
