"""Prints, as JSON, the errors of the manifests in a file against the strict schemas of some Kubernetes versions."""

import json
import sys
from pathlib import Path

import kubernetes_validate
import yaml

path, *versions = sys.argv[1:]
errors = []
for manifest in yaml.safe_load_all(Path(path).read_text()):
    for version in versions:
        try:
            kubernetes_validate.validate(manifest, version, strict=True)
        except kubernetes_validate.ValidationError as error:
            errors.append(f"{version} {manifest['kind']}: {error.message}")
print(json.dumps(errors))
