# A folder of speakers, each with recordings and a .txt beside each, into the dataset of Soju06/Tacotron2.
# Run it again after adding speakers or clips: only what is new is made.
vars:
  input: recordings
  output: out/tacotron2
  language: english # or korean
  model: Wespeaker/wespeaker-voxceleb-campplus-LM # or an .onnx file, or a folder with one
  frontEnd: wespeaker # or deepspeaker, for an export of the original's model
  rate: 22050
  topDb: 15
  fftSize: 1024
  fmax: 8000
source:
  folder: { path: "${input}" }
stages:
  # The trainer synthesises with its own tokenizer, so the ids have to be that one's.
  - symbols: { language: "${language}", marks: original }
  - decode: {}
  - resample: { rate: "${rate}" }
  - normalize: { peak: 0.9999 }
  - trimSilence: { topDb: "${topDb}", frame: "${fftSize}", hop: 256 }
  - pad: { samples: 1280 }
  - mel: { fftSize: "${fftSize}", hop: 256, fmax: "${fmax}" }
  - speakerEmbedding: { model: "${model}", frontEnd: "${frontEnd}" }
sink:
  tacotron2: { path: "${output}" }
rejects: { maxRate: 0.05 }
