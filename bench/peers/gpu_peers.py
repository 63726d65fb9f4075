"""Times PyTorch, Triton and JAX on the GPU jobs, and prints JSON for `cellwise_bench --peers-from`.

usage: python3 gpu_peers.py [job | job:size ...] > peers.json
"""

import json
import os
import sys

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import torch
import triton
import triton.language as tl

torch.backends.cuda.matmul.allow_tf32 = False


def random(*shape):
    return torch.rand(*shape, device="cuda")


def compiled(function):
    return torch.compile(function, dynamic=False)


def least_seconds(work):
    times = []
    for _ in range(10):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        work()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) / 1e3)
    return min(times)


def replayed(function, *arguments, repeats=8):
    """Seconds for one call, from a graph that makes several back to back."""
    function(*arguments)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(repeats):
            function(*arguments)
    return least_seconds(graph.replay) / repeats


def chain(n):
    layer = compiled(lambda a, b, c, d: torch.relu((a + b) * c * d))
    yield "torch.compile", replayed(layer, *(random(n, n) for _ in range(4)))


def running_sum(n):
    import jax

    pixels = torch.randint(256, (n, n), device="cuda", dtype=torch.int32)
    yield "PyTorch", replayed(lambda: pixels.cumsum(0, dtype=torch.int32))
    scan, shared = jax.jit(lambda a: a.cumsum(0)), jax.numpy.from_dlpack(pixels)
    yield "JAX", least_seconds(lambda: jax.block_until_ready([scan(shared) for _ in range(16)])) / 16


def softmax(n):
    scores = random(n, n)
    yield "PyTorch", replayed(torch.softmax, scores, 1)
    yield "torch.compile", replayed(compiled(lambda a: a.softmax(1)), scores)


def total(n):
    yield "PyTorch", replayed(random(n).sum)


@compiled
def one_round(weights, distances):
    return distances.minimum((distances[:, None] + weights).amin(0))


def relax(n, rounds=1):
    """With no test for convergence."""

    def run(weights, distances):
        for _ in range(rounds):
            distances = one_round(weights, distances)

    yield "torch.compile", replayed(run, random(n, n), random(n), repeats=max(1, 16 // rounds))


@triton.jit
def min_plus_tile(a, b, out, n: tl.constexpr, side: tl.constexpr):
    rows = tl.program_id(1) * side + tl.arange(0, side)
    columns = tl.program_id(0) * side + tl.arange(0, side)
    if n % side != 0:
        rows, columns = tl.minimum(rows, n - 1), tl.minimum(columns, n - 1)
    best = tl.full((side, side), float("inf"), tl.float32)
    for k in tl.range(n, loop_unroll_factor=4):
        left, right = tl.load(a + rows * n + k), tl.load(b + k * n + columns)
        best = tl.minimum(best, left[:, None] + right[None, :])
    tl.store(out + rows[:, None] * n + columns[None, :], best)


def min_plus(n):
    matrices = [random(n, n) for _ in range(3)]

    def run(side, warps):
        min_plus_tile[(triton.cdiv(n, side),) * 2](*matrices, n, side, num_warps=warps)

    yield "Triton", min(replayed(run, *shape, repeats=1) for shape in ((64, 4), (128, 8)))


def n_body(n):
    @compiled
    def force(x, y, z, mass):
        offsets = [axis[None, :] - axis[:, None] for axis in (x, y, z)]
        squared = sum(offset * offset for offset in offsets) + 0.01
        strength = mass[None, :] / (squared * squared.sqrt())
        return sum((offset * strength).sum(1).square() for offset in offsets).sqrt()

    yield "torch.compile", replayed(force, *(random(n) for _ in range(4)), repeats=1)


def convolution(n):
    """Without the cells at the edges, which would cost it more."""

    @compiled
    def apply(image, weights):
        taps = ((j, i) for j in range(5) for i in range(5))
        return sum(weights[j, i] * image[j : j + n - 4, i : i + n - 4] for j, i in taps)

    yield "torch.compile", replayed(apply, random(n, n), random(5, 5))


JOBS = {
    "chain": (chain, ["8192"]),
    "running-sum": (running_sum, ["8192"]),
    "softmax": (softmax, ["8192"]),
    "sum": (total, ["67108864"]),
    "relax": (relax, ["2048", "8192"]),
    "bellman-ford": (relax, ["2048x256", "8192x16"]),
    "min-plus": (min_plus, ["4096"]),
    "n-body": (n_body, ["65536"]),
    "n-body-fast": (n_body, ["65536"]),
    "convolution": (convolution, ["4096"]),
}


def main():
    rows = []
    for request in sys.argv[1:] or JOBS:
        job, _, chosen = request.partition(":")
        peers, sizes = JOBS[job]
        for size in [chosen] if chosen else sizes:
            for name, seconds in peers(*map(int, size.split("x"))):
                rows.append({"job": job, "size": size, "name": name, "seconds": seconds})
            torch.cuda.empty_cache()
    json.dump(rows, sys.stdout, indent=1)


main()
