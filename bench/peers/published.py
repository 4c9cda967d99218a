"""BERT's logits at some places of a text, and GPT-2's for a text's last token with the others in its cache."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
import transformers

from peers.models import Peer, Step
from peers.onnx_graph import Graph


def load(model: str, folder: str) -> Any:
    kind = transformers.BertForMaskedLM if model == "bert" else transformers.GPT2LMHeadModel
    return kind.from_pretrained(folder).eval().requires_grad_(False)


class Torch(Peer):
    """The transformers library's modules: as they are, and compiled for one length with frozen weights."""

    def __init__(self, threads: int) -> None:
        from torch._inductor import config

        torch.set_num_threads(threads)
        torch.set_grad_enabled(False)
        config.freezing, config.cpp_wrapper, config.compile_threads = True, True, 1

    def published_forms(self, model: str, folder: str, text: list[int], places: list[int]) -> Iterator[Step]:
        module, ids, wanted = load(model, folder), torch.tensor([text]), torch.tensor(places, dtype=torch.long)
        earlier = []
        if model == "gpt2":
            earlier = [(layer.keys, layer.values) for layer in module(ids[:, :-1]).past_key_values.layers]

        def logits(ids: Any, wanted: Any, earlier: Any) -> Any:
            if model == "bert":
                return module.cls(module.bert(ids).last_hidden_state[0, wanted])
            return module(ids[:, -1:], past_key_values=transformers.DynamicCache(earlier)).logits

        torch.compiler.reset()
        compiled = torch.compile(logits, dynamic=False)
        yield lambda: logits(ids, wanted, earlier)
        yield lambda: compiled(ids, wanted, earlier)


def pair(layer: Any) -> list[Any]:
    weight = layer.weight.numpy()
    return [weight.T if isinstance(layer, torch.nn.Linear) else weight, layer.bias.numpy()]


class OnnxRuntime(Peer):
    def __init__(self, threads: int) -> None:
        self.threads = threads

    def published_forms(self, model: str, folder: str, text: list[int], places: list[int]) -> Iterator[Step]:
        module, ids = load(model, folder), np.array([text], np.int32)
        yield self.bert(module, ids, places) if model == "bert" else self.gpt2(module, ids)

    def bert(self, module: Any, ids: Any, places: list[int]) -> Step:
        graph, tables, head = Graph(module.config.layer_norm_eps), module.bert.embeddings, module.cls.predictions
        embeddings = (
            table.weight.numpy()
            for table in (tables.word_embeddings, tables.position_embeddings, tables.token_type_embeddings)
        )
        x, _ = graph.add_with_results(
            2, "EmbedLayerNormalization", "ids", "segments", *embeddings, *pair(tables.LayerNorm), epsilon=graph.epsilon
        )
        for layer in module.bert.encoder.layer:
            attention, after = layer.attention.self, layer.attention.output
            qkv = [
                np.concatenate(parts, -1)
                for parts in zip(*map(pair, (attention.query, attention.key, attention.value)), strict=True)
            ]
            layers = {"out": after.dense, "first_norm": after.LayerNorm, "up": layer.intermediate.dense}
            layers |= {"down": layer.output.dense, "second_norm": layer.output.LayerNorm}
            x = graph.encoder_layer(
                x, attention.num_attention_heads, {name: pair(part) for name, part in layers.items()} | {"qkv": qkv}
            )
        (kernel, bias), (words, word_bias) = pair(head.transform.dense), pair(head.decoder)
        x = graph.add("BiasGelu", graph.add("MatMul", graph.add("Gather", x, "places", axis=1), kernel), bias)
        x = graph.add("LayerNormalization", x, *pair(head.transform.LayerNorm), epsilon=graph.epsilon)
        feeds = {"ids": ids, "segments": np.zeros_like(ids), "places": np.array(places)}
        return graph.step(feeds, graph.add("Add", graph.add("MatMul", x, words), word_bias), self.threads)

    def gpt2(self, module: Any, ids: Any) -> Step:
        """The past and the present keys and values share a buffer for the longest text, so a step copies none."""
        graph, body = Graph(module.config.layer_norm_epsilon), module.transformer
        cache = module(torch.from_numpy(ids[:, :-1])).past_key_values
        room = ((0, 0), (0, 0), (0, module.config.n_positions - (ids.size - 1)), (0, 0))
        feeds = {
            f"{part}{i}": np.pad(getattr(layer, part).numpy(), room)
            for i, layer in enumerate(cache.layers)
            for part in ("keys", "values")
        }
        feeds |= {"earlier": np.array([ids.size - 1], np.int32), "length": np.array(ids.size, np.int32)}
        feeds |= {"ids": ids[:, -1:], "places": np.array([[ids.size - 1]])}

        def normalized_sum(a: str, b: str, norm: Any, *bias: Any) -> list[str]:
            inputs = (a, b, *pair(norm), *bias)
            results = graph.add_with_results(4, "SkipLayerNormalization", *inputs, epsilon=graph.epsilon)
            graph.nodes[-1].output[1] = graph.nodes[-1].output[2] = ""  # the moments are not wanted
            return results[::3]

        def project(x: str, layer: Any, skipped: str, norm: Any) -> list[str]:
            return normalized_sum(graph.add("MatMul", x, pair(layer)[0]), skipped, norm, pair(layer)[1])

        words, places = (
            graph.add("Gather", table.weight.numpy(), name) for table, name in ((body.wte, "ids"), (body.wpe, "places"))
        )
        norms = [*(block.ln_1 for block in body.h), body.ln_f]
        presents: dict[str, str] = {}
        normalized, x = normalized_sum(words, places, norms[0])
        for i, block in enumerate(body.h):
            (kernel, bias), heads = pair(block.attn.c_attn), block.attn.num_heads
            joint, pasts = graph.add("Add", graph.add("MatMul", normalized, kernel), bias), (f"keys{i}", f"values{i}")
            inputs = (joint, "", "", *pasts, "earlier", "length")
            mixed, *updated = graph.add_with_results(
                3, "GroupQueryAttention", *inputs, num_heads=heads, kv_num_heads=heads
            )
            presents |= dict(zip(updated, pasts, strict=True))
            normalized, x = project(mixed, block.attn.c_proj, x, block.ln_2)
            kernel, bias = pair(block.mlp.c_fc)
            wide = graph.add("FastGelu", graph.add("MatMul", normalized, kernel), bias)
            normalized, x = project(wide, block.mlp.c_proj, x, norms[i + 1])
        logits = graph.add("MatMul", normalized, body.wte.weight.numpy().T)
        return graph.step(feeds, logits, self.threads, presents)
