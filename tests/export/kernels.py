import numpy as np


def product_without_vnni(rows, weight):
    """ONNX Runtime's u8·s8 product on AVX2: neighbours are added in 16 bits, which saturate."""
    products = rows.astype(int)[:, :, None] * weight.astype(int)
    pairs = np.add.reduceat(products, np.arange(0, len(weight), 2), axis=1)
    return pairs.clip(-(2**15), 2**15 - 1).sum(axis=1)
