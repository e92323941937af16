"""No GPU is needed: tracing only asks whether there is one."""

import numpy as np
import pytest
import tensorflow as tf

import keras_compat as kc


@pytest.mark.parametrize("name", ["LSTM", "GRU"])
def test_an_export_made_beside_a_gpu_serves_on_a_cpu(name, tmp_path, monkeypatch):
    layer = kc.layers.Bidirectional(getattr(kc.layers, name)(3))
    model, x = kc.Sequential([kc.Input((4, 2)), layer]), np.ones((2, 4, 2), "float32")
    expected = model(x)
    with monkeypatch.context() as beside_a_gpu:
        for listing in ("list_logical_devices", "get_visible_devices"):
            real = getattr(tf.config, listing)
            beside_a_gpu.setattr(
                tf.config, listing, lambda kind=None, real=real: real(kind and "CPU")
            )
        graph = tf.function(model).get_concrete_function(x).graph
        assert "CudnnRNNV3" in str(graph.as_graph_def())
        model.export(tmp_path / "served")
    assert layer.forward_layer.use_cudnn == "auto"
    served = kc.load_model(tmp_path / "served")
    np.testing.assert_allclose(served.predict(x, verbose=0), expected, atol=1e-6)
