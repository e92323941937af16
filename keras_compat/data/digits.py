"""The handwritten digits that ship inside scikit-learn (UCI, by E. Alpaydin and C. Kaynak)."""

import numpy as np

from keras_compat.data.idx import Examples


def load_digits() -> tuple[Examples, Examples]:
    """8×8 images from 0 to 255, as MNIST's are. A fixed, stratified fifth is for testing."""
    try:
        from sklearn import datasets, model_selection
    except ImportError:
        raise ImportError("The digits come with scikit-learn: pip install scikit-learn") from None
    digits = datasets.load_digits()
    images = np.round(digits.images * 255 / 16).astype("uint8")
    labels = digits.target.astype("uint8")
    train_x, test_x, train_y, test_y = model_selection.train_test_split(
        images, labels, test_size=0.2, stratify=labels, random_state=0
    )
    return (train_x, train_y), (test_x, test_y)
