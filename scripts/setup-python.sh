#!/usr/bin/env bash
# Makes .venv, the Python that `npm run test:reference` and `npm run bench` use unless $PYTHON names another.
set -euo pipefail
cd "$(dirname "$0")/.."
python3 -m venv .venv
.venv/bin/pip install --quiet -r requirements.txt
.venv/bin/pip install --quiet --no-deps torchaudio==2.11.1
# Its compiled extension wants CUDA and will not load beside a CPU build of torch. The resampler does not use it.
.venv/bin/python -c 'import torchaudio' 2>/dev/null || rm .venv/lib/python*/site-packages/torchaudio/lib/*.so
