"""Prints the ids that `tokenizers` or `sentencepiece` give for a JSON file of texts, with each tokenizer named."""

import json
import sys
from pathlib import Path

import sentencepiece
import tokenizers


def encode(path, texts):
    if not path.endswith(".json"):
        return sentencepiece.SentencePieceProcessor(model_file=path).encode(texts)
    tokenizer = tokenizers.Tokenizer.from_file(path)
    tokenizer.encode_special_tokens = True
    return [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]


texts = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
print(json.dumps([encode(path, texts) for path in sys.argv[2:]]))
