"""`keras-compat train`: a training job that a tiny-cuda-nn config describes."""
