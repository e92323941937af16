import tensorflow as tf
from tensorflow import raw_ops as raw

from tests.gradient_tests.samples.sample import normal, sample


def matmul(op, a, b, flip_a=False, flip_b=False, case=""):
    def f(x, y):
        if op == "MatMul":
            return raw.MatMul(a=x, b=y, transpose_a=flip_a, transpose_b=flip_b)
        return getattr(raw, op)(x=x, y=y, adj_x=flip_a, adj_y=flip_b)

    def stored(shape, flip):
        return normal(*shape[:-2], *shape[:-3:-1]) if flip else normal(*shape)

    case += " first flipped" * flip_a + " second flipped" * flip_b
    return sample(op, f, stored(a, flip_a), stored(b, flip_b), case=case)


def einsum(equation, *shapes, case="", **notes):
    return sample(
        "Einsum",
        lambda *operands: raw.Einsum(inputs=operands, equation=equation),
        *(normal(*shape) for shape in shapes),
        case=f"{equation} {case}",
        **notes,
    )


FLIPS = [(False, False), (False, True), (True, False), (True, True)]

SAMPLES = [
    *(matmul("MatMul", (2, 3), (3, 4), *flips) for flips in FLIPS),
    matmul("MatMul", (0, 3), (3, 2), case="empty"),
    matmul("BatchMatMul", (2, 2, 3), (2, 3, 1)),
    *(
        matmul("BatchMatMulV2", (2, 1, 2, 3), (2, 3, 1), *flips, case="broadcast")
        for flips in FLIPS
    ),
    matmul("BatchMatMulV2", (2, 2, 3), (3, 2), case="one matrix for all"),
    matmul("BatchMatMulV2", (0, 2, 3), (3, 2), case="empty batch"),
    matmul("BatchMatMulV2", (2, 3), (2, 3, 2), flip_b=True, case="one matrix on the left"),
    sample("Cross", tf.linalg.cross, normal(2, 3), normal(2, 3)),
    einsum("ij,jk->ik", (2, 3), (3, 2)),
    einsum("bqhd,bkhd->bhqk", (2, 2, 2, 2), (2, 1, 2, 2)),
    einsum("ij,ij->", (2, 3), (2, 3)),
    einsum("ij,kl->ki", (2, 3), (3, 2)),
    einsum("ijk->kj", (2, 3, 2)),
    einsum("ii->", (3, 3)),
    einsum("ii->i", (3, 3)),
    einsum("i->ii", (3,)),
    einsum("iij,jkk->ij", (2, 2, 3), (3, 2, 2)),
    einsum("ij,jk->ik", (0, 3), (3, 2), case="empty"),
    einsum("...ij,...jk->...ik", (2, 1, 2, 3), (2, 3, 1)),
    einsum("...ij,...jk->...ik", (2, 2, 3), (2, 3, 1), case="equal batches"),
    einsum("...d,de->...e", (2, 2, 3), (3, 2)),
    einsum("i...j,j...k->k...", (2, 1, 3), (3, 2, 2, 1)),
    einsum("i...i->...", (2, 3, 2)),
]
