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
    /// <param name="inputs">One batch, in the shapes that were bound.</param>
    /// <param name="targets">Its targets, for the loss.</param>
    /// <param name="training">Whether to run as in training, and record the pass.</param>
    /// <returns>The model's outputs.</returns>
    /// <exception cref="ArgumentException">An input has another shape, or there are targets and no loss.</exception>
    public Predictions Forward(Data inputs, Data? targets = null, bool training = true) =>
        new(Py.CallUnrecorded<(string, NDArray)[]>("runtime.host.call_method", [this, "forward", Arguments.Required(inputs), targets, training]));

    /// <summary>Differentiates the last forward pass: its loss, or else its outputs, given a gradient for each.</summary>
    /// <param name="outputGradients">A gradient for each output, or none to start from the loss.</param>
    /// <exception cref="ArgumentException">The gradients do not have the outputs' shapes.</exception>
    /// <exception cref="InvalidOperationException">No training pass came before it.</exception>
    public void Backward(params IReadOnlyList<Tensor> outputGradients) => Py.CallUnrecorded<Nothing>("runtime.host.call_method", [this, "backward", outputGradients]);

    /// <summary>A copy of an argument's gradient.</summary>
    /// <param name="name">One of the argument names.</param>
    /// <returns>The gradient, in the argument's shape.</returns>
    /// <exception cref="ArgumentException">There is no such argument.</exception>
    /// <exception cref="InvalidOperationException">Its gradient was not requested, or has not been computed.</exception>
    public NDArray GetGradient(string name) => Invoke<NDArray>("gradient", ("name", Arguments.Required(name)));

    /// <summary>Applies the weights' gradients, and clears all gradients.</summary>
    /// <param name="optimizer">Pass the same one each time, since it holds the moments.</param>
    /// <exception cref="InvalidOperationException">There are no gradients to apply.</exception>
    public void Update(Optimizer optimizer) => Py.CallUnrecorded<Nothing>("runtime.host.call_method", [this, "update", Arguments.Required(optimizer)]);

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
    /// <returns>An executor that shares the model's weights.</returns>
    /// <exception cref="ArgumentException">The shapes do not suit the model, or a name is not one of its arguments.</exception>
    /// <example><code>
    /// using var model = new Sequential(Layers.Input(3), Layers.Dense(1));
    /// using Executor executor = model.Bind([(4, 3)], loss: "mse");
    /// executor.Forward(NDArray.Zeros((4, 3)), NDArray.Full((4, 1), 1f));
    /// executor.Backward();
    /// executor.Update(Optimizers.SGD());
    /// </code></example>
    public Executor Bind(
        IReadOnlyList<Shape> inputShapes,
        Loss? loss = null,
        IReadOnlyDictionary<string, Variable>? weights = null,
        IReadOnlyDictionary<string, GradientRequest>? gradientRequests = null) =>
        Py.CallUnrecorded<Executor>(
            "executor.Executor",
            [this, Arguments.Required(inputShapes), loss, weights?.ToDictionary() ?? [], gradientRequests?.ToDictionary(pair => pair.Key, pair => $"{pair.Value}") ?? []]);
}
