"""A file has the nodes that ONNX Runtime runs fast, and gives the model's answers with them."""

import numpy as np
import pytest
import tensorflow as tf

import keras_compat as kc
from keras_compat import layers
from tests.file_tests.onnx_support import Exported, encoder, floats, stirred

# Padding at the end, at the start, in the middle, nowhere and everywhere.
PADDED = np.array([[3, 4, 0, 0], [0, 0, 5, 6], [7, 0, 0, 8], [1, 2, 3, 4], [0, 0, 0, 0]], "int32")
LITTER = {"Einsum", "Erf", "Loop", "Reshape", "Shape", "Transpose"}


def test_an_encoder_runs_as_fused_nodes(tmp_path):
    exported = Exported(stirred(encoder(blocks=2)), tmp_path)
    expected = {"Attention": 2, "Gelu": 2, "LayerNormalization": 4}
    assert {name: exported.nodes[name] for name in expected} == expected
    assert (exported.nodes_run["SkipLayerNormalization"], exported.nodes_run["BiasGelu"]) == (4, 2)
    assert not LITTER & set(exported.nodes_run)
    assert {node.domain for node in exported.file.graph.node} == {""}
    exported.assert_agrees(PADDED)


def test_masked_layers_share_their_mask_and_stay_fused(tmp_path):
    ids, mask = kc.Input((None,), dtype="int32"), kc.Input((None,), dtype="int32")
    places = kc.ops.cumsum(kc.ops.ones_like(ids), axis=1)
    x = layers.Embedding(9, 16)(ids) + layers.Embedding(64, 16)(places)
    keys = kc.ops.expand_dims(mask, 1)
    for _ in range(3):
        attention = layers.MultiHeadAttention(2, 8)
        x = layers.LayerNormalization()(x + attention(x, x, attention_mask=keys))
    exported = Exported(stirred(kc.Model([ids, mask], x)), tmp_path)
    assert (exported.nodes_run["SkipLayerNormalization"], exported.nodes_run["Expand"]) == (3, 1)
    exported.assert_agrees(PADDED, np.sign(PADDED))


def test_convolutions_take_in_their_padding_normalization_and_clip(tmp_path):
    image = kc.Input((None, None, 3))
    x = image
    for convolution in (layers.Conv2D(8, 3, strides=2), layers.DepthwiseConv2D(3)):
        x = layers.ReLU(6)(layers.BatchNormalization()(convolution(layers.ZeroPadding2D(1)(x))))
    model = kc.Model(image, layers.Dense(2)(layers.GlobalAveragePooling2D()(x)))
    exported = Exported(stirred(model), tmp_path)
    assert exported.nodes_run == {
        "Transpose": 1,
        "FusedConv": 2,
        "GlobalAveragePool": 1,
        "Flatten": 1,
        "Gemm": 1,
    }
    exported.assert_agrees(floats(64, 9, 14, 3))


def test_convolutions_in_groups_and_with_channels_first(tmp_path):
    steps, image = kc.Input((6, 4)), kc.Input((4, 5, 5))
    outputs = [
        layers.Conv1D(4, 3, padding="causal", dilation_rate=2, groups=2, activation="relu")(steps),
        layers.Conv2D(4, 3, strides=2, padding="same", data_format="channels_first")(image),
        layers.Lambda(lambda x: kc.ops.conv(x, np.ones((2, 2, 2), "float32")))(steps),
    ]
    exported = Exported(stirred(kc.Model([steps, image], outputs)), tmp_path)
    exported.assert_agrees(floats(2, 6, 4), floats(2, 4, 5, 5))


def test_integers_divide_as_in_python(tmp_path):
    model = kc.Sequential(
        [kc.Input((4,), dtype="int32"), layers.Lambda(lambda x: x // 3 * 10 + x % 3)]
    )
    Exported(model, tmp_path).assert_agrees(np.array([[-4, -3, 0, 5]], "int32"))


def test_a_sequence_of_no_steps_is_an_error_and_no_abort(tmp_path):
    exported = Exported(kc.Sequential([kc.Input((None, 2)), layers.GRU(2)]), tmp_path)
    with pytest.raises(Exception, match="Reshape"):
        exported.run(floats(3, 0, 2))


@pytest.mark.parametrize("is_masked", [False, True])
def test_recurrent_layers(tmp_path, is_masked):
    ids, state = kc.Input((None,), dtype="int32"), kc.Input((3,))
    x = layers.Embedding(9, 2, mask_zero=is_masked)(ids)
    everything = {"return_sequences": True, "return_state": True}
    outputs = [
        layers.LSTM(3, **everything)(x, initial_state=[state, -state]),
        layers.LSTM(3, go_backwards=True, use_bias=False, activation="relu", dropout=0.5)(x),
        layers.GRU(3, go_backwards=True, **everything)(x, initial_state=state),
        layers.GRU(3, reset_after=False, zero_output_for_mask=True)(x),
        layers.SimpleRNN(3, **everything)(x),
        layers.Bidirectional(layers.LSTM(3))(x),
        layers.Bidirectional(layers.GRU(3, **everything), "sum")(x, initial_state=[state, -state]),
    ]
    exported = Exported(stirred(kc.Model([ids, state], kc.tree.flatten(outputs))), tmp_path)
    assert [exported.nodes[name] for name in ("LSTM", "GRU", "RNN", "Loop")] == [4, 4, 1, 0]
    exported.assert_agrees(PADDED, floats(5, 3))
    exported.assert_agrees(PADDED[:1, :1], floats(1, 3))


def test_a_stack_of_recurrent_layers_is_transposed_only_at_its_ends(tmp_path):
    both = layers.Bidirectional(layers.LSTM(3, return_sequences=True))
    exported = Exported(kc.Sequential([kc.Input((5, 2)), both, layers.GRU(2)]), tmp_path)
    assert exported.nodes == {"Transpose": 1, "LSTM": 2, "GRU": 1, "Squeeze": 3, "Concat": 1}


@pytest.mark.parametrize("dropout", [0.0, 0.1])
def test_attention(tmp_path, dropout):
    ids, other = kc.Input((None,), dtype="int32"), kc.Input((None, 5))
    allowed = kc.Input((None, None), dtype="bool")

    def attention(*args, value_dim=None, **kwargs):
        return layers.MultiHeadAttention(2, 3, value_dim, dropout)(*args, **kwargs)

    def masked():  # Keras's attention takes the mask off what it is given
        return layers.Embedding(9, 4, mask_zero=True)(ids)

    x, y, by_head = masked(), masked(), kc.ops.stack([allowed, ~allowed], 1)
    outputs = [
        attention(x, x),
        attention(y, y, use_causal_mask=True),
        attention(other, other, use_causal_mask=True),
        attention(other, masked(), value_dim=5),
        attention(other, layers.Embedding(9, 4)(ids), use_causal_mask=True),
        attention(other, masked(), attention_mask=allowed),
        attention(other, other, attention_mask=kc.ops.all(allowed, -1)[:, None, :]),
        attention(other, layers.Embedding(9, 4)(ids), attention_mask=by_head),
        *attention(other, other, return_attention_scores=True),
    ]
    exported = Exported(stirred(kc.Model([ids, other, allowed], outputs)), tmp_path)
    assert exported.nodes["Attention"] == 8
    exported.assert_agrees(PADDED, floats(5, 7, 5), floats(5, 7, 4) > -0.8)


def test_layers_inside_a_subclass_and_inside_its_own_tf_function(tmp_path):
    class Block(layers.Layer):
        def build(self, shape):
            self.first, self.second = layers.LayerNormalization(), layers.LayerNormalization()
            self.first.build(shape)
            self.second.build(shape)

        def call(self, x):
            return self.traced(kc.ops.gelu(self.first(x), approximate=True))

        @tf.function
        def traced(self, x):
            return self.second(x)

    class Network(kc.Model):
        def __init__(self):
            super().__init__()
            self.block, self.gru = Block(), layers.GRU(2)

        def call(self, x):
            return self.gru(self.block(x))

    model = Network()
    model(floats(2, 3, 4))
    exported = Exported(stirred(model), tmp_path, input_signature=[tf.TensorSpec([None, None, 4])])
    assert exported.nodes["LayerNormalization"] and exported.nodes["Gelu"] and exported.nodes["GRU"]
    x = floats(3, 5, 4)
    exported.assert_agrees(x)
    model.block.second.gamma.assign(np.arange(4))
    np.testing.assert_allclose(
        model.predict(x, verbose=0),
        model.gru(model.block.second(kc.ops.gelu(model.block.first(x), True))),
        1e-4,
        1e-6,
    )


def test_lookups(tmp_path):
    words, numbers = kc.Input((3,), dtype="string"), kc.Input((3,), dtype="int64")
    texts, integers = ["red", "naïve", "two\nlines"], [7, -2, 2**40]
    outputs = [
        lookup(vocabulary=vocabulary, output_mode=mode, **options)(x)
        for lookup, vocabulary, x, mask in [
            (layers.StringLookup, texts, words, ""),
            (layers.IntegerLookup, integers, numbers, 0),
        ]
        for options in ({}, {"mask_token": mask})
        for mode in ("int", "one_hot", "multi_hot", "count")
    ]
    outputs += [
        layers.StringLookup(vocabulary=texts, output_mode="tf_idf", idf_weights=[1, 2, 3])(words),
        layers.IntegerLookup(vocabulary=integers, num_oov_indices=3)(numbers),
        layers.StringLookup(vocabulary=texts, invert=True)(numbers),
        layers.CategoryEncoding(4, "one_hot")(numbers),
        layers.Discretization([-2.0, 0.0, 1.5], output_mode="one_hot")(numbers),
    ]
    Exported(kc.Model([words, numbers], outputs), tmp_path).assert_agrees(
        np.array([["red", "red", ""], ["naïve", "unknown", "two\nlines"]], object),
        np.array([[7, 0, 1], [2**40, -2, -4]]),
    )


@pytest.mark.parametrize("options", [{}, {"quantize": "int8", "sample": PADDED}])
def test_an_id_out_of_range_is_an_error(tmp_path, options):
    model = kc.Sequential([kc.Input((4,), dtype="int32"), layers.Embedding(9, 128)])
    exported = Exported(model, tmp_path, **options)
    exported.assert_agrees(np.array([[0, 8, -1, -9]], "int32"), tolerance=1e-3 if options else 0)
    for wrong in (9, -10):
        with pytest.raises(Exception, match="out of data bounds"):
            exported.run(np.array([[1, 2, wrong, 3]], "int32"))


def test_tensorflows_own_gather_refuses_any_negative_index(tmp_path):
    taking = layers.Lambda(lambda x: tf.gather(tf.range(3.0), x), (1,))
    exported = Exported(kc.Sequential([kc.Input((1,), dtype="int32"), taking]), tmp_path)
    with pytest.raises(Exception, match="out of data bounds"):
        exported.run(np.array([[-1]], "int32"))


def test_an_unknown_word_is_an_error_where_it_has_no_index(tmp_path):
    lookup = layers.StringLookup(vocabulary=["a", "b"], num_oov_indices=0)
    exported = Exported(kc.Sequential([kc.Input((2,), dtype="string"), lookup]), tmp_path)
    exported.assert_agrees(np.array([["b", "a"]], object))
    with pytest.raises(Exception, match="out of data bounds"):
        exported.run(np.array([["b", "c"]], object))


@pytest.mark.parametrize("opset", [13, 17, 20])
def test_an_older_opset_does_without_the_newer_nodes(tmp_path, opset):
    exported = Exported(stirred(encoder(blocks=1)), tmp_path, opset_version=opset)
    assert exported.file.opset_import[0].version == opset
    exported.assert_agrees(PADDED)


def test_a_loaded_saved_model_converts(tmp_path):
    body = [layers.StringLookup(vocabulary=["a", "b"]), layers.Embedding(3, 50)]
    body += [layers.Dense(4, "gelu"), layers.LSTM(2)]
    model = stirred(kc.Sequential([kc.Input((3,), dtype="string"), *body]))
    model.export(tmp_path / "saved")
    exported = Exported(kc.load_model(tmp_path / "saved"), tmp_path)
    exported.assert_agrees(np.array([["b", "c", "a"]], object))
