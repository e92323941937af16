"""What of Keras C# lacks and why, and the names under which hand-written C# has the rest."""

from bridge.generator.manifest import Parameter


def _each(prefix: str, texts_by_names: dict[str, str]) -> dict[str, str]:
    return {prefix + n: text for names, text in texts_by_names.items() for n in names.split()}


_TRANSFORM = "It transforms Python functions. Use GradientTape."
_STATELESS = "It serves JAX, which has no variables that change in place."
_SAVING = "Keras's saving calls it. GetConfig and CustomObjects do that for a C# class."
_INTERNAL = "Keras calls it for itself."

# Classes, functions and parameters, within the modules that are generated.
UNBOUND = {
    **_each(
        "layers.",
        {
            "FlaxLayer JaxLayer TorchModuleWrapper": "It needs another backend than TensorFlow.",
            "InputSpec": "It is not a layer. Check shapes in Build.",
            "Wrapper": "An abstract base. A C# layer wraps another by holding it in a field.",
            "Lambda(mask)": "Derive from Layer for control over masks.",
            "Lambda(arguments)": "A C# delegate captures its arguments.",
            "Bidirectional(weights)": "Keras ignores it. Use SetWeights.",
            """Dense(quantization_config) EinsumDense(quantization_config)
            Embedding(quantization_config)""": "Quantize sets it, and a saved file keeps it.",
        },
    ),
    "callbacks.CallbackList": "Fit makes it from its list of callbacks.",
    "callbacks.OrbaxCheckpoint": "It needs Orbax, which brings JAX. Use ModelCheckpoint.",
    "ops.get_item": "Use the tensor's indexer.",
    "ops.grad": _TRANSFORM,
    "ops.vectorize": "It transforms a Python function. Use Ops.VectorizedMap.",
    "ops.jvp(has_aux)": "It changes the type of the result.",
    "ops.linspace(retstep)": "It changes the type of the result.",
}

# What `**kwargs` takes, by the name of the function or of any of the class's bases.
KEYWORDS = {
    "Layer": [
        Parameter("name", "string", "None"),
        Parameter("dtype", "DTypePolicy", "None"),
        Parameter("trainable", "bool", "True"),
        Parameter("activity_regularizer", "Regularizer", "None"),
    ],
    "BaseImagePreprocessingLayer": [
        Parameter("data_format", "string", "None"),
        Parameter("bounding_box_format", "string", "None"),
    ],
    "RNN": [Parameter("zero_output_for_mask", "bool", "False")],
    "rearrange": [Parameter("axes_lengths", "**ints", "None")],
}
UNBOUND_KEYWORDS = {
    "Layer(autocast)": "It is for a layer's author. Choose the layer's dtype.",
    "Layer(input_shape)": "Keras deprecates it. Start with Layers.Input.",
    "BaseConv(lora_rank)": "Use EnableLora.",
    "BaseConv(lora_alpha)": "Use EnableLora.",
    "LSTM(implementation)": "It changes only the order of the arithmetic.",
    "GRU(implementation)": "It changes only the order of the arithmetic.",
    "MeanMetricWrapper(**kwargs)": "A C# delegate captures its arguments.",
    "LambdaCallback(**kwargs)": "Derive from Callback for the other hooks.",
}

# Keras's classes and modules whose C# is written by hand, and the C# class of each.
HAND_WRITTEN = {
    "Layer": "Layer",
    "Model": "Model",
    "Sequential": "Sequential",
    "Variable": "Variable",
    "Optimizer": "Optimizer",
    "Metric": "Metric",
    "Loss": "Loss",
    "callbacks.Callback": "Callback",
    "utils": "Utils",
}

# Their members have Keras's names in PascalCase, but for these.
RENAMED = {
    **_each(
        "Layer.",
        {
            "add_variable": "Layer.AddWeight",
            "compute_dtype": "Layer.ComputeDType",
            "losses": "Layer.GetLosses",
            "metrics": "Layer.GetMetrics",
            "variables": "Layer.Weights",
            "trainable_variables": "Layer.TrainableWeights",
            "non_trainable_variables": "Layer.NonTrainableWeights",
        },
    ),
    "Model.layers": "Model.GetLayers",
    "Model.predict_on_batch": "Model.Predict",
    "Sequential.inputs": "Model.Inputs",
    "Sequential.outputs": "Model.Outputs",
    "Variable.dtype": "Tensor.DType",
    "Variable.numpy": "Tensor.ToNDArray",
    "Variable.shape": "Tensor.Shape",
    "Variable.ndim": "Ops.Ndim",
    "Variable.value": "Ops.ConvertToTensor",
    **_each(
        "Optimizer.",
        {
            "add_optimizer_variables add_variable_from_reference": "Optimizer.AddVariable",
            "apply_gradients": "Optimizer.Apply",
            "assign": "Variable.Assign",
            "assign_add": "Variable.AssignAdd",
            "assign_sub": "Variable.AssignSub",
        },
    ),
    "Metric.add_weight": "Metric.AddVariable",
    **_each(
        "", {"Optimizer.get_config Loss.get_config Metric.get_config": "Configurable.GetConfig"}
    ),
    "callbacks.Callback.on_batch_begin": "Callback.OnTrainBatchBegin",
    "callbacks.Callback.on_batch_end": "Callback.OnTrainBatchEnd",
    **_each(
        "utils.",
        {
            "CustomObjectScope custom_object_scope": "CustomObjects.Scope",
            "FeatureSpace": "Table.Encode",
            "PyDataset Sequence": "Dataset.FromBatches",
            "image_dataset_from_directory": "Dataset.FromImageFolder",
            "text_dataset_from_directory": "Dataset.FromTextFolder",
            "timeseries_dataset_from_array": "Dataset.FromWindows",
            "split_dataset": "Dataset.Split",
            "load_img img_to_array": "Images.Read",
            "save_img array_to_img": "Utils.SaveImage",
            "unpack_x_y_sample_weight": "Batch.X",
        },
    ),
}

UNBOUND_BY_HAND = {
    **_each(
        "Layer.",
        {
            "add_metric": "Keras 3 refuses it. Hold a Metric in a field.",
            """build_from_config from_config get_build_config load_own_variables
            save_own_variables variable_serialization_spec""": _SAVING,
            """compute_output_spec quantized_build quantized_call rematerialized_call
            symbolic_call input_dtype""": _INTERNAL,
            """dtype dtype_policy variable_dtype lora_enabled
            quantization_mode""": "GetConfig tells it.",
            "input_spec": "Check shapes in Build.",
            "metrics_variables": "Use GetMetrics.",
            "path": "Each of its weights has a Path.",
            "stateless_call": _STATELESS,
        },
    ),
    **_each(
        "Model.",
        {
            "compile_from_config get_compile_config": _SAVING,
            "compiled_loss compiled_metrics loss": "Keras deprecates it. Use ComputeLoss.",
            """distribute_reduction_method distribute_strategy get_quantization_layer_structure
            make_predict_function make_test_function make_train_function""": _INTERNAL,
            "get_metrics_result metrics_names": "Use GetMetrics.",
            "get_state_tree set_state_tree": "Use Weights, each of which has a Path.",
            "jit_compile run_eagerly": "Compile takes it.",
            "quantization_summary": "Quantize returns what it changed.",
            "stateless_compute_loss": _STATELESS,
        },
    ),
    **_each("Sequential.", {"input_shape output_shape": "Input and Output have a Shape."}),
    **_each(
        "Variable.",
        {
            "aggregation handle overwrite_with_gradient synchronization": _INTERNAL,
            "constraint regularizer": "AddWeight and the layers' factories take it.",
        },
    ),
    **_each(
        "",
        {
            """Optimizer.from_config Optimizer.load_own_variables Optimizer.save_own_variables
            Metric.from_config Loss.from_config""": _SAVING,
            """Optimizer.stateless_apply Metric.stateless_reset_state Metric.stateless_result
            Metric.stateless_update_state""": _STATELESS,
            "Optimizer.set_weights": "Assign to its Variables.",
            "Metric.dtype Loss.dtype": "GetConfig tells it.",
            "Metric.variables": "A C# metric holds its own, and Result reads a built-in one.",
            "callbacks.Callback.set_model callbacks.Callback.set_params": _INTERNAL,
        },
    ),
    **_each(
        "utils.",
        {
            "Config Progbar": ".NET has its own. Fit takes an IProgress.",
            "audio_dataset_from_directory": "Decode the files in .NET, for Dataset.FromBatches.",
            """deserialize_keras_object get_custom_objects get_registered_name
            get_registered_object register_keras_serializable serialize_keras_object""": _SAVING,
            """disable_interactive_logging enable_interactive_logging
            is_interactive_logging_enabled""": "Set KerasRuntime.Output.",
            """get_source_inputs is_keras_tensor pack_x_y_sample_weight
            standardize_dtype""": _INTERNAL,
            "model_to_dot": "Give PlotModel a file that ends in .dot.",
        },
    ),
}
