# wavemill for NVIDIA GPUs, with ffmpeg. From the repository's root:
#   docker build -f deploy/Dockerfile -t wavemill .
# The CUDA version has to be the one that ONNX Runtime's provider is linked to. The build fails if it is not.
ARG CUDA_IMAGE=nvidia/cuda:13.0.1-cudnn-runtime-ubuntu24.04

FROM node:22-bookworm-slim AS build
WORKDIR /opt/wavemill
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY src src
RUN npx tsc && npm prune --omit=dev --ignore-scripts && chmod +x dist/src/cli/main.js
RUN ONNXRUNTIME_NODE_INSTALL=true node node_modules/onnxruntime-node/script/install.js
COPY pipelines pipelines
COPY sample sample

FROM ${CUDA_IMAGE}
RUN apt-get update && apt-get install -y --no-install-recommends ffmpeg && rm -rf /var/lib/apt/lists/*
COPY --from=build /usr/local/bin/node /usr/local/bin/node
COPY --from=build /opt/wavemill /opt/wavemill
# The driver's libcuda.so.1 comes from the host, when the container starts.
RUN ln -s /opt/wavemill/dist/src/cli/main.js /usr/local/bin/wavemill \
  && ldd /opt/wavemill/node_modules/onnxruntime-node/bin/*/linux/x64/libonnxruntime_providers_cuda.so >/tmp/libraries \
  && ! grep 'not found' /tmp/libraries | grep -v libcuda.so.1 \
  && wavemill --version

# Any user id can write here, as some clusters pick their own.
ENV HF_HOME=/tmp/huggingface
WORKDIR /tmp
USER 1000:1000
ENTRYPOINT ["wavemill"]
