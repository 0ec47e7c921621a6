"""Regenerates speech.tar and speech.parquet, the bundled sample. Needs espeak-ng, lame and pyarrow.

The speech is synthesised by espeak-ng from sentences written for this project.
The values in `dnsmos` are made up: no model scored these clips. They are there so that a filter has a field to try.
"""

import io
import json
import subprocess
import tarfile
import tempfile
import wave
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent
VOICES = ["en-us", "en-gb+f3", "en-us+m3", "en-gb-scotland"]
RATES_KHZ = ["24", "32", "24", "44.1", "24"]

TAR_SENTENCES = [
    "The mill stands where the river narrows, just below the old stone bridge.",
    "Is the kettle on?",
    "Every morning the baker counts forty loaves, and every evening he finds that one is missing.",
    "A cold wind came down from the hills and rattled the shutters until dawn.",
    "Please leave the parcel with my neighbour at number twelve.",
    "We walked along the shore for most of the afternoon, picking up shells and arguing about the names of birds, "
    "until the tide turned and we had to take the long way home over the cliffs.",
    "Nobody had wound the clock since Tuesday.",
    "She tuned the cello, opened the window, and began to play.",
    "The night train leaves at a quarter past nine from the far platform.",
    "Mind the step!",
    "If the frost holds off for another week, the apples will be the best we have had in years.",
    "He wrote the number on his hand and then washed the dishes.",
]
PARQUET_SENTENCES = [
    "The lighthouse keeper kept bees, though there was hardly a flower on the island.",
    "Turn left at the chapel and follow the wall.",
    "Who moved the ladder?",
    "Three grey geese were asleep in the middle of the road, and the bus waited politely.",
    "My grandmother measured flour by the handful and was never once wrong.",
    "The library closes early on Thursdays.",
    "When the snow finally melted we found the garden fork, two gloves that did not match, a football, "
    "and the key that we had spent the whole of January looking for.",
    "Thunder rolled across the valley, but the rain never came.",
    "Good night, and thank you.",
    "The map showed a lake where we could see only a field of barley.",
    "Stir the soup slowly and add the salt at the very end.",
    "A small boat with a red sail was making its way towards the harbour.",
]


def clips(sentences, batch):
    """Yields each sentence's metadata, in Emilia's fields, and its mp3."""
    for index, text in enumerate(sentences):
        voice = index % len(VOICES)
        speaker = f"EN_B{batch:05}_S{voice:05}"
        clip_id = f"{speaker}_W{index:06}"
        with tempfile.TemporaryDirectory() as folder:
            wav, mp3 = f"{folder}/clip.wav", f"{folder}/clip.mp3"
            subprocess.run(["espeak-ng", "-v", VOICES[voice], "-s", "165", "-a", "80", "-w", wav, text], check=True)
            rate = RATES_KHZ[index % len(RATES_KHZ)]
            # At 24 kHz these frames are too small for a gapless header, so those clips decode about 60 ms longer
            # than their `duration`, as clips in real corpora do.
            subprocess.run(["lame", "--quiet", "-b", "56", "--resample", rate, wav, mp3], check=True)
            with wave.open(wav) as source:
                duration = round(source.getnframes() / source.getframerate(), 3)
            audio = Path(mp3).read_bytes()
        metadata = {
            "id": clip_id,
            "wav": f"EN_B{batch:05}/{speaker}/mp3/{clip_id}.mp3",
            "text": text,
            "duration": duration,
            "speaker": speaker,
            "language": "en",
            "dnsmos": round(3.0 + (index * 7 % 12) * 0.045, 4),
        }
        yield metadata, audio


def write_tar():
    with tarfile.open(HERE / "speech.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
        for metadata, audio in clips(TAR_SENTENCES, batch=0):
            for extension, content in [("json", json.dumps(metadata).encode()), ("mp3", audio)]:
                member = tarfile.TarInfo(f"{metadata['id']}.{extension}")
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))


def write_parquet():
    rows = [
        {"mp3": {"bytes": audio, "path": f"{metadata['id']}.mp3"}}
        | {field: metadata[field] for field in ["text", "duration", "speaker", "dnsmos"]}
        for metadata, audio in clips(PARQUET_SENTENCES, batch=1)
    ]
    pq.write_table(pa.Table.from_pylist(rows), HERE / "speech.parquet", row_group_size=4)


if __name__ == "__main__":
    write_tar()
    write_parquet()
