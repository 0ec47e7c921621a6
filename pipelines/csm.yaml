# Emilia's tar or parquet shards into the frames that Sesame's CSM trains on. See docs/speech-lm.md.
# The dataset and the tokenizer are gated: accept their terms on the Hub, then set HF_TOKEN or run `hf auth login`.
vars:
  input: hf://datasets/amphion/Emilia-Dataset/Emilia/ZH/*.tar
  output: out/csm # or hf://datasets/owner/name
  model: kyutai/mimi
  tokenizer: meta-llama/Llama-3.2-1B
  template: "[0]{text}"
  strip: false
  bos: <|begin_of_text|>
  eos: <|end_of_text|>
  form: sesame # or script, which has no end frame
  maxSeconds: false # a number cuts the audio there, but not its transcript
  columns: [id, text, duration, tokens, tokens_mask]
source:
  shards: { files: "${input}" }
stages:
  - filter: { dropBlankText: true }
  - tokenize: { tokenizer: "${tokenizer}", template: "${template}", strip: "${strip}", bos: "${bos}", eos: "${eos}" }
  - decode: {}
  - resample: { rate: 24000 }
  - trim: { maxSeconds: "${maxSeconds}" }
  - mimi: { model: "${model}", codebooks: 32 }
  - csm: { form: "${form}" }
sink:
  dataset: { to: "${output}", columns: "${columns}" }
rejects: { maxRate: 0.05 }
