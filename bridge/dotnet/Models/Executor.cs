namespace KerasCompat;

/// <summary>What <see cref="Executor.Backward"/> does with an argument's gradient.</summary>
public enum GradientRequest
{
    /// <summary>It is not computed.</summary>
    None,

    /// <summary>It replaces the previous one.</summary>
    Write,

    /// <summary>It is added to the previous ones, until an update or <see cref="Executor.ClearGradients"/>.</summary>
    Add,
}

/// <summary>
/// A model bound to input shapes, stepped by hand in the manner of MXNet. Its arguments are the model's
/// inputs and weights, by name. The forward pass, the backward pass and the update each run as one graph.
/// </summary>
public sealed class Executor : Handle
{
    private Executor()
    {
    }

    /// <summary>The names of the inputs, then of the weights, such as <c>"dense/kernel"</c>.</summary>
    public IReadOnlyList<string> ArgumentNames => Get<string[]>("argument_names");

    /// <summary>The variables that it reads and updates. Bind another executor to them to share them.</summary>
    public IReadOnlyDictionary<string, Variable> Weights => Get<Dictionary<string, Variable>>("weights");

    /// <summary>The loss of the last forward pass that had targets, with the layers' own losses added.</summary>
    public double LastLoss => Invoke<double>("last_loss");

    /// <summary>Runs the model, and with <paramref name="targets"/> its loss. Only a training pass can be followed by <see cref="Backward"/>.</summary>
    public Predictions Forward(Data inputs, Data? targets = null, bool training = true) =>
        new(Py.CallUnrecorded<(string, NDArray)[]>("host.call_method", [this, "forward", Arguments.Required(inputs), targets, training]));

    /// <summary>Differentiates the last forward pass: its loss, or else its outputs, given a gradient for each.</summary>
    public void Backward(params IReadOnlyList<Tensor> outputGradients) => Py.CallUnrecorded<Nothing>("host.call_method", [this, "backward", outputGradients]);

    /// <summary>A copy of an argument's gradient.</summary>
    public NDArray GetGradient(string name) => Invoke<NDArray>("gradient", ("name", Arguments.Required(name)));

    /// <summary>Applies the weights' gradients, and clears all gradients.</summary>
    public void Update(Optimizer optimizer) => Py.CallUnrecorded<Nothing>("host.call_method", [this, "update", Arguments.Required(optimizer)]);

    /// <summary>Forgets the gradients.</summary>
    public void ClearGradients() => Invoke<Nothing>("clear_gradients");
}

public partial class Model
{
    /// <summary>Binds the model to input shapes.</summary>
    /// <param name="inputShapes">The shape of each input, with the batch axis. An unknown length may vary.</param>
    /// <param name="loss">What <see cref="Executor.Forward"/> computes when it is given targets.</param>
    /// <param name="weights">Variables to use in place of the model's own, by argument name. The others stay the model's.</param>
    /// <param name="gradientRequests">By argument name. Otherwise trainable weights are written, and inputs are not computed.</param>
    public Executor Bind(
        IReadOnlyList<Shape> inputShapes,
        Loss? loss = null,
        IReadOnlyDictionary<string, Variable>? weights = null,
        IReadOnlyDictionary<string, GradientRequest>? gradientRequests = null) =>
        Py.CallUnrecorded<Executor>(
            "executor.Executor",
            [this, Arguments.Required(inputShapes), loss, weights?.ToDictionary() ?? [], gradientRequests?.ToDictionary(pair => pair.Key, pair => $"{pair.Value}") ?? []]);
}
