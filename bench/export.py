"""Exports a codec's encoder with torch.onnx, as one plain graph for a whole clip: the `onnx` engine of codec.py."""

import argparse

import torch


class Mimi(torch.nn.Module):
    """`MimiModel.encode`, with the two parts that do not export written out: the attention mask and `cdist`."""

    def __init__(self, name):
        from transformers import MimiModel
        from transformers.models.mimi.modeling_mimi import MimiEuclideanCodebook

        super().__init__()
        self.model = MimiModel.from_pretrained(name, attn_implementation="eager")
        MimiEuclideanCodebook.quantize = lambda book, x: (book.embed.square().sum(1) / 2 - x @ book.embed.T).argmin(1)

    def forward(self, waveform):
        model = self.model.encoder
        x = model.encoder_seanet(waveform).transpose(1, 2)
        steps = torch.arange(x.shape[1])
        back = steps[:, None] - steps
        mask = torch.where((back >= 0) & (back < model.config.sliding_window), 0.0, -1e30)[None, None]
        rotary = model.encoder_transformer.rotary_emb(x, steps[None])
        for layer in model.encoder_transformer.layers:
            x = layer(x, attention_mask=mask, position_embeddings=rotary)
        return self.model.quantizer.encode(model.downsample(x.transpose(1, 2)), 8).unbind()


class Snac(torch.nn.Module):
    """`SNAC.encode`, with its padding worked out in the graph, and Snake without the reshapes that do not export."""

    def __init__(self, name):
        from snac import SNAC
        from snac.layers import Snake1d

        super().__init__()
        self.model = SNAC.from_pretrained(name)
        Snake1d.forward = lambda layer, x: x + (layer.alpha + 1e-9).reciprocal() * torch.sin(layer.alpha * x).pow(2)
        for module in self.model.modules():
            if torch.nn.utils.parametrize.is_parametrized(module):
                torch.nn.utils.parametrize.remove_parametrizations(module, "weight")

    def forward(self, waveform):
        frame = int(self.model.hop_length) * self.model.vq_strides[0]
        padded = torch.nn.functional.pad(waveform, (0, (frame - waveform.shape[2] % frame) % frame))
        return self.model.quantizer(self.model.encoder(padded))[1]


def main():
    codecs = {"mimi": Mimi, "snac": Snac}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output")
    parser.add_argument("--codec", choices=codecs, required=True)
    parser.add_argument("--model", required=True)
    args = parser.parse_args()
    with torch.no_grad():
        torch.onnx.export(
            codecs[args.codec](args.model).eval(),
            torch.zeros(1, 1, 10_000),
            args.output,
            dynamo=False,
            opset_version=20,
            input_names=["waveform"],
            dynamic_axes={"waveform": {2: "samples"}},
        )


if __name__ == "__main__":
    main()
