"""Our CUDA kernels. CuPy compiles them on first use, with no toolkit or host compiler.

Each is elementwise over its output. Offsets into whole arrays are 64-bit.
"""

import functools
from typing import Any

from chainer.backends.cuda import cupy

from style.model.architecture import EPSILON

ACTIVATIONS = {None: 0, "relu": 1, "elu": 2}

_PREAMBLE = """
__device__ float activate(float v, int kind) {
    return !(v <= 0) || kind == 0 ? v : kind == 1 ? 0.0f : expf(v) - 1;  // NaN passes, so an overflow shows
}
__device__ float slope(float v, int kind) {
    return v > 0 || kind == 0 ? 1.0f : kind == 1 ? 0.0f : expf(v);
}
"""

# Element i belongs to channel c of photo n.
_ELEMENT = """
    long long pixel = i / channels;
    int c = i - pixel * channels, n = pixel / pixels;
"""

# Output i sums every chunks-th pixel of one channel, so neighbouring threads read neighbouring addresses.
_CHUNK = """
    int c = (int)i % channels, chunk = (int)i / channels % chunks, n = (int)i / channels / chunks;
    long long end = (n + 1) * pixels * channels, step = (long long)chunks * channels;
    long long start = (n * pixels + chunk) * channels + c;
"""

# The terms of a norm for channel c of photo n. With `shared`, one photo's moments serve all.
_TERMS = f"""
    int own = shared ? c : n * channels + c;
    float shift = bias[c], m = mean[own], r = rsqrtf(variance[own] + {EPSILON}f), g = gamma[c], h = beta[c];
"""

_INPUT = "raw float32 bias, int64 pixels, int32 channels, int32 before"  # how a norm reads its input
_NORM = (
    f"{_INPUT}, raw float32 mean, raw float32 variance, bool shared, raw float32 gamma, raw float32 beta, int32 after"
)

SOURCES = {
    # im2col with the border folded in. V is as wide a type as divides a pixel, and `depth` counts it.
    "patches": (
        "raw V x, int32 height, int32 width, int32 depth, int32 top, int32 left, int32 rows, int32 columns,"
        " int32 size, int32 stride, bool edge",
        "V out",
        """
        unsigned rest = i, c = rest % depth; rest /= depth;
        int u = rest % size; rest /= size;
        int t = rest % size; rest /= size;
        int column = rest % columns; rest /= columns;
        int row = rest % rows; long long n = rest / rows;
        int y = top + row * stride + t, z = left + column * stride + u;
        int yc = min(max(y, 0), height - 1), zc = min(max(z, 0), width - 1);
        out = edge || (y == yc && z == zc) ? (&x[0])[((n * height + yc) * width + zc) * depth + c] : V(0);
        """,
    ),
    # The adjoint of padding: an edge pixel collects what its copies received.
    "unpad": (
        "raw T padded, int32 padded_height, int32 padded_width, int32 height, int32 width, int32 channels,"
        " int32 pad, bool edge",
        "T out",
        """
        long long rest = i / channels; int c = i - rest * channels;
        int z = rest % width; rest /= width;
        int y = rest % height; long long n = rest / height;
        int y0 = edge && y == 0 ? 0 : y + pad, y1 = edge && y == height - 1 ? padded_height : y + pad + 1;
        int z0 = edge && z == 0 ? 0 : z + pad, z1 = edge && z == width - 1 ? padded_width : z + pad + 1;
        float total = 0;
        for (int a = y0; a < min(y1, padded_height); a++)
            for (int b = z0; b < min(z1, padded_width); b++)
                total += (float)(&padded[0])[((n * padded_height + a) * padded_width + b) * channels + c];
        out = total;
        """,
    ),
    "shift": (
        "raw T x, int32 height, int32 width, int32 channels, raw int32 offset, int32 sign, int32 rows, int32 columns",
        "T out",
        """
        long long n = i / channels; int c = i - n * channels;
        int z = n % columns + sign * offset[1]; n /= columns;
        int y = n % rows + sign * offset[0]; n /= rows;
        out = y >= 0 && y < height && z >= 0 && z < width ? x[((n * height + y) * width + z) * channels + c] : T(0);
        """,
    ),
    "average_pool": (
        "T a, T b, T c, T d, float32 weight",
        "T out",
        "out = ((float)a + (float)b + (float)c + (float)d) * weight;",
    ),
    "bias": ("T x, T bias, T skip, int32 kind", "T out", "out = activate((float)x + (float)bias + (float)skip, kind);"),
    "convert": ("T x, float32 scale", "U out", "out = (float)x * scale;"),
    "relu_gradient": ("T y, T gy", "T out", "out = (float)y > 0 ? (float)gy : 0.0f;"),
    # Chunks are summed about their own first value and returned in float64, so a large mean costs no precision.
    # With a `cell` size, only the pixels that lie in `cells` count.
    "norm_sums": (
        f"raw T x, {_INPUT}, int32 chunks, raw bool cells, int32 cell, int32 width",
        "float64 total, float64 squares, float64 counted",
        _CHUNK
        + """
        const T* p = &x[0];
        float shift = bias[c], origin = activate((float)p[start] + shift, before), a = 0, b = 0;
        int count = 0;
        unsigned pixel = chunk;
        for (long long j = start; j < end; j += step, pixel += chunks) {
            if (cell && !(&cells[0])[pixel / width / cell * (width / cell) + pixel % width / cell]) continue;
            float v = activate((float)p[j] + shift, before) - origin;
            a += v; b += v * v; count++;
        }
        total = a + (double)origin * count;
        squares = b + (double)origin * (total + a);
        counted = count;
        """,
    ),
    # Adds up runs of `count` chunks. CuPy's sum has too few blocks for so many chunks and so few channels.
    "sum_chunks": (
        "raw T sums, int32 count, int32 channels",
        "T out",
        """
        const T* p = &sums[0] + i / channels * count * channels + i % channels;
        T total = 0;
        for (int j = 0; j < count; j++) total += p[j * channels];
        out = total;
        """,
    ),
    "norm_moments": (
        "float64 total, float64 squares, float64 counted",
        "float32 mean, float32 variance",
        "double m = total / counted, v = squares / counted - m * m; mean = m; variance = v < 0 ? 0 : v;",
    ),
    "norm_apply": (
        f"T x, {_NORM}, T skip",
        "T out",
        _ELEMENT
        + _TERMS
        + "out = activate((activate((float)x + shift, before) - m) * r * g + h, after) + (float)skip;",
    ),
    "norm_gradient_sums": (
        f"raw T x, raw T gy, {_NORM}, int32 chunks",
        "float32 total, float32 weighted",
        _CHUNK
        + _TERMS
        + """
        float a = 0, b = 0;
        for (long long j = start; j < end; j += step) {
            float unit = (activate((float)(&x[0])[j] + shift, before) - m) * r;
            float v = (float)(&gy[0])[j] * slope(unit * g + h, after);
            a += v; b += v * unit;
        }
        total = a; weighted = b;
        """,
    ),
    # If the moments are `measured`, they move with the input.
    "norm_gradient": (
        f"T x, T gy, raw float32 total, raw float32 weighted, bool measured, {_NORM}",
        "T out",
        _ELEMENT
        + _TERMS
        + """
        float input = (float)x + shift, unit = (activate(input, before) - m) * r;
        float v = (float)gy * slope(unit * g + h, after);
        if (measured) v -= (total[own] + unit * weighted[own]) / pixels;
        out = v * g * r * slope(input, before);
        """,
    ),
    "gate": (
        "T base, T gain, T luma, T tint, T colour",
        "T out",
        "out = (float)base + (float)gain * (float)luma + (float)tint * (float)colour;",
    ),
    # Padding, the pattern and the input's scale in one pass.
    "from_window": (
        "raw uint8 photo, int32 photo_width, int32 depth, raw int32 rows, raw int32 columns, int32 width,"
        " raw int32 origin, raw uint8 pattern, int32 side, int32 turns, int32 channels, float32 offset,"
        " float32 scale",
        "T out",
        """
        long long pixel = i / channels;
        int c = i - pixel * channels, y = pixel / width, z = pixel - (long long)y * width;
        const unsigned char* own = &photo[0] + ((long long)rows[y] * photo_width + columns[z]) * depth;
        int place = ((origin[0] + y) % side * side + (origin[1] + z) % side) * turns + (turns > 1 ? own[3] : 0);
        float v = c < 3 ? own[c] : (&pattern[0])[place * (channels - 3) + c - 3];
        out = (v - offset) * scale;
        """,
    ),
    "to_pixels": (
        "T x, raw bool overflowed",
        "uint8 out",
        "out = (tanhf((float)x) + 1) * 127.5f; if (!(fabsf((float)x) < 1e30f)) ((bool*)&overflowed[0])[0] = true;",
    ),
}


@functools.cache
def kernel(name: str) -> Any:
    """Returns the kernel of this name in SOURCES."""
    inputs, outputs, body = SOURCES[name]
    return cupy.ElementwiseKernel(inputs, outputs, body, f"style_{name}", preamble=_PREAMBLE)
