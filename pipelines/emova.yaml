# Audio files into the token cache that EMOVA's trainers read. See docs/emova-indextts2.md.
# Run it again after adding or editing audio: only what is new is made.
vars:
  input: index.csv # a CSV with a file's name in its first column; for the other layouts, the corpus's folder
  output: out/emova
  layout: manifest # or librispeech, instructs2s, folder
  audioRoot: "" # manifest: where the audio is, if not beside it
  subsets: "" # librispeech: such as train-clean-100,train-clean-360
  pairs: "" # instructs2s: if not pairs.txt in the folder
  model: Emova-ollm/emova_speech_tokenizer_hf
  weights: model.safetensors
  resolveLinks: false
  overwrite: false
source:
  audioFiles:
    layout: "${layout}"
    input: "${input}"
    audioRoot: "${audioRoot}"
    subsets: "${subsets}"
    pairs: "${pairs}"
stages:
  - decode: {}
  - resample: { rate: 16000, method: kaiser_best }
  - emova: { model: "${model}", weights: "${weights}" }
sink:
  emova: { path: "${output}", resolveLinks: "${resolveLinks}", overwrite: "${overwrite}" }
rejects: { maxRate: 0.05 }
