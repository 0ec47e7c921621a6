# Emilia's tar or parquet shards into a Hugging Face dataset of Mimi codes.
# The dataset is gated: accept its terms on the Hub, then set HF_TOKEN or run `hf auth login`.
vars:
  input: hf://datasets/amphion/Emilia-Dataset/Emilia/EN/*.tar
  output: out/emilia-mimi # or hf://datasets/owner/name
  model: kyutai/mimi
  codebooks: 8
source:
  shards: { files: "${input}" }
stages:
  - filter: { dropBlankText: true }
  - decode: {}
  - resample: { rate: 24000 }
  - mimi: { model: "${model}", codebooks: "${codebooks}" }
sink:
  dataset: { to: "${output}" }
rejects: { maxRate: 0.05 }
