"""The token mixers and the sampling rules in plain NumPy. webmoe.reference has the rest."""

import numpy as np

from webmoe.reference.layers import rms_norm, sigmoid, softmax


def rotate(x, rates, adjacent_pairs, scale):
    """x: [position, head, dimension]. `rates` are radians to a position."""
    pairs = np.arange(len(rates))
    first, second = (2 * pairs, 2 * pairs + 1) if adjacent_pairs else (pairs, pairs + len(rates))
    turn = scale * np.exp(1j * np.arange(len(x))[:, None, None] * rates)
    turned, output = (x[..., first] + 1j * x[..., second]) * turn, x.copy()
    output[..., first], output[..., second] = turned.real, turned.imag
    return output


def attention(projections, heads, rates, norms, sinks):
    count, size = len(projections), heads.size
    keys_at, kv_width = heads.count * heads.query_step, heads.kv_count * size
    queries = projections[:, :keys_at].reshape(count, heads.count, -1)
    q, gate = queries[..., :size], queries[..., size:]
    k = projections[:, keys_at : keys_at + kv_width].reshape(count, -1, size)
    v = projections[:, -kv_width:].reshape(k.shape)
    if norms is not None:
        weights = np.split(norms, [heads.count * size if heads.norm_spans_heads else size])
        q, k = (
            rms_norm(x.reshape(-1, len(weight)), weight, heads.epsilon).reshape(x.shape)
            for x, weight in zip((q, k), weights, strict=True)
        )
    if heads.norm_values:
        v = rms_norm(v, 1.0, heads.epsilon)
    q, k = (rotate(x, rates, heads.rope.adjacent_pairs, heads.rope.scale) for x in (q, k))
    k, v = (x.repeat(heads.count // heads.kv_count, axis=1) for x in (k, v))

    sink = np.full(heads.count, -np.inf) if sinks is None else sinks
    output = np.empty(q.shape)
    for at in range(count):
        seen = slice(max(at + 1 - heads.window_tokens, 0), at + 1)
        scores = heads.score_scale * np.einsum("hd,phd->hp", q[at], k[seen])
        shares = softmax(np.column_stack([scores, sink]))[:, :-1]
        output[at] = np.einsum("hp,phd->hd", shares, v[seen])
    return (output * sigmoid(gate) if heads.output_gate else output).reshape(count, -1)


def convolve(x, taps):
    """x: [position, channel]; taps: [channel, tap], the last of which meets the newest input."""
    return np.stack([np.convolve(c, t[::-1])[: len(x)] for c, t in zip(x.T, taps, strict=True)], 1)


def delta_rule(mixed, projections, rule, gates, norm):
    heads, size = rule.value_heads, rule.head_size
    q, k, v = np.split(mixed.reshape(len(mixed), -1, size), [rule.key_heads, 2 * rule.key_heads], 1)
    q, k = (x / np.sqrt((x * x).sum(-1, keepdims=True) + 1e-6) for x in (q, k))
    q, k = (np.tile(x, (1, heads // rule.key_heads, 1)) for x in (q, k))
    z, alpha, beta = np.split(projections[:, rule.channels :], [heads * size, -heads], axis=1)
    decay = np.exp(gates[:heads] * np.logaddexp(0, alpha + gates[heads:]))
    memory, results = np.zeros((heads, size, size)), []
    for at in range(len(mixed)):
        memory *= decay[at, :, None, None]
        surprise = v[at] - np.einsum("hkv,hk->hv", memory, k[at])
        memory += np.einsum("hk,hv->hkv", k[at], sigmoid(beta[at])[:, None] * surprise)
        results.append(np.einsum("hkv,hk->hv", memory, q[at]) / size**0.5)
    return rms_norm(np.array(results), norm, rule.epsilon).reshape(z.shape) * z * sigmoid(z)


def scores(logits, sampling, prompt, output):
    """The logits after the bias and the penalties."""
    result = logits.astype("float64")
    result[list(sampling.logit_bias)] += list(sampling.logit_bias.values())
    seen, penalty = list({*prompt, *output}), sampling.repetition_penalty
    result[seen] *= np.where(result[seen] < 0, penalty, 1 / penalty)
    counts = np.bincount(np.array(output, int), minlength=len(logits))
    return result - sampling.presence_penalty * (counts > 0) - sampling.frequency_penalty * counts


def distribution(scores, sampling):
    order = np.argsort(-scores, kind="stable")[: sampling.top_k or None]
    shares = softmax(scores[order] / sampling.temperature)
    kept = (np.cumsum(shares) - shares < sampling.top_p) & (shares >= sampling.min_p * shares[0])
    kept[0] = True
    result = np.zeros(len(scores))
    result[order[kept]] = shares[kept] / shares[kept].sum()
    return result


def log_softmax(logits):
    return logits - np.logaddexp.reduce(logits.astype("float64"), axis=-1, keepdims=True)
