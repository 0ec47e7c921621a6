# Emilia's tar or parquet shards into the sequences that VyvoTTS trains on. See docs/speech-lm.md.
# The dataset is gated: accept its terms on the Hub, then set HF_TOKEN or run `hf auth login`.
vars:
  input: hf://datasets/amphion/Emilia-Dataset/{Emilia,Emilia-YODAS}/EN/*.tar # or hf://datasets/ylacombe/emilia-subset/data/*.parquet
  output: out/vyvotts # or hf://datasets/owner/name
  layout: qwen3 # or lfm2, lfm2_5, llama3, each with its own tokenizer
  tokenizer: Qwen/Qwen3-0.6B
  codec: mimi # or snac
  model: false # a checkpoint in place of the codec's published one
  encoder: { model: "${model}" } # all of the codec's options
  speakerPrefix: "{speaker}: "
  channel: false # 0 keeps only the first channel
  dropRepeats: none # or firstCode, wholeFrame
  maskPrompt: false
  columns: [id, input_ids, labels, attention_mask]
source:
  shards: { files: "${input}" }
stages:
  - filter: { dropBlankText: true }
  - tokenize: { tokenizer: "${tokenizer}", speakerPrefix: "${speakerPrefix}" }
  - decode: { channel: "${channel}" }
  - resample: { rate: 24000 }
  - "${codec}": "${encoder}"
  - sequence: { layout: "${layout}", dropRepeats: "${dropRepeats}", maskPrompt: "${maskPrompt}" }
sink:
  dataset: { to: "${output}", columns: "${columns}" }
rejects: { maxRate: 0.05 }
