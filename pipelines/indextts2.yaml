# A manifest of id, audio, text and speaker into what IndexTTS2's GPT trainer reads. See docs/emova-indextts2.md.
# The licences of `model` and `codec` restrict commercial use: see docs/emova-indextts2-models.md.
vars:
  input: manifest.jsonl
  output: out/indextts2
  audioRoot: "" # where the audio is, if not beside the manifest
  language: auto # or en, zh, ja and so on, for rows without a `language`
  speaker: "" # for rows without one, such as all those of a single voice
  validation: 0.01
  model: IndexTeam/IndexTTS-2
  weights: gpt.pth
  statsFile: wav2vec2bert_stats.pt
  tokenizer: "${model}" # or the path of a SentencePiece model
  features: facebook/w2v-bert-2.0
  codec: amphion/MaskGCT
  firstRate: 16000 # 24000 resamples twice, as the original preprocessing does
  overwrite: false
source:
  manifest: { files: "${input}", audioRoot: "${audioRoot}" }
stages:
  - filter: { dropBlankText: true }
  - indexText: { tokenizer: "${tokenizer}", language: "${language}", languageField: language }
  - split: { validation: "${validation}" }
  - decode: {}
  - resample: { rate: "${firstRate}" }
  - resample: { rate: 16000 }
  - w2vBert: { model: "${features}", stats: "${model}", statsFile: "${statsFile}" }
  - semanticCodes: { model: "${codec}" }
  - conditioning: { model: "${model}", weights: "${weights}" }
sink:
  indextts2:
    path: "${output}"
    overwrite: "${overwrite}"
    pairs: { speaker: "${speaker}" }
    stats: { tokenizer: "${tokenizer}", gpt_checkpoint: "${model}/${weights}" }
rejects: { maxRate: 0.05 }
