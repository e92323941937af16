using System.Collections.ObjectModel;

namespace KerasCompat;

/// <summary>A served model, for code that takes one by dependency injection. Any number of threads may call it at once.</summary>
public interface IPredictor : IDisposable
{
    /// <summary>What runs the model: <c>"onnxruntime"</c> or <c>"tensorflow"</c>.</summary>
    string Engine { get; }

    /// <summary>What the model takes, in order.</summary>
    IReadOnlyList<TensorSpec> Inputs { get; }

    /// <summary>What the model gives, in order.</summary>
    IReadOnlyList<TensorSpec> Outputs { get; }

    /// <summary>The name of each class, or null if the model was exported without them.</summary>
    IReadOnlyList<string>? ClassNames { get; }

    /// <summary>
    /// The texts that the file holds beside its graph, by key, such as its tokenizer. <see cref="PredictorExtensions"/> reads them,
    /// so a predictor that wraps another must pass them on.
    /// </summary>
    IReadOnlyDictionary<string, string> Metadata => ReadOnlyDictionary<string, string>.Empty;

    /// <summary>Runs a model that has one output.</summary>
    /// <param name="x">One array, several in the order of <see cref="Inputs"/>, or a dictionary by name. Each has the batch axis.</param>
    /// <returns>The output, with a row for each example.</returns>
    /// <exception cref="ArgumentException">An input has a wrong name, dtype or shape, or a value that the model refuses.</exception>
    /// <exception cref="InvalidOperationException">The model has several outputs.</exception>
    NDArray Predict(Data x);

    /// <summary>Runs a model that has any number of outputs.</summary>
    /// <param name="x">One array, several in the order of <see cref="Inputs"/>, or a dictionary by name. Each has the batch axis.</param>
    /// <returns>All the outputs, by position or name.</returns>
    /// <exception cref="ArgumentException">An input has a wrong name, dtype or shape, or a value that the model refuses.</exception>
    Predictions PredictAll(Data x);

    /// <summary>Runs a model of one input and one output, with no managed allocation.</summary>
    /// <typeparam name="TInput">The input's element type.</typeparam>
    /// <typeparam name="TOutput">The output's element type.</typeparam>
    /// <param name="input">One or more examples, in row-major order.</param>
    /// <param name="output">Receives the result, in row-major order. It may be longer than that.</param>
    /// <param name="shape">The input's shape, with the batch axis. It is needed only if more than one axis can vary.</param>
    /// <returns>The number of elements written.</returns>
    /// <exception cref="ArgumentException">A span has the wrong type, or a length that does not fit.</exception>
    /// <exception cref="InvalidOperationException">The model has several inputs or outputs.</exception>
    int Predict<TInput, TOutput>(ReadOnlySpan<TInput> input, Span<TOutput> output, ReadOnlySpan<int> shape = default)
        where TInput : unmanaged
        where TOutput : unmanaged;

    /// <summary>The model's output, as a task. Leave the arrays unchanged until it has ended.</summary>
    /// <param name="x">One array, several in the order of <see cref="Inputs"/>, or a dictionary by name. Each has the batch axis.</param>
    /// <param name="cancellationToken">Ends the task at once. The model's call may go on unobserved.</param>
    /// <returns>The output, with a row for each example.</returns>
    /// <exception cref="ArgumentException">An input has a wrong name, dtype or shape, or a value that the model refuses.</exception>
    /// <exception cref="InvalidOperationException">The model has several outputs.</exception>
    /// <exception cref="OperationCanceledException">The token was cancelled.</exception>
    Task<NDArray> PredictAsync(Data x, CancellationToken cancellationToken = default);

    /// <summary>All the model's outputs, computed as in <see cref="PredictAsync"/>.</summary>
    /// <param name="x">One array, several in the order of <see cref="Inputs"/>, or a dictionary by name. Each has the batch axis.</param>
    /// <param name="cancellationToken">Ends the task at once. The model's call may go on unobserved.</param>
    /// <returns>All the outputs, by position or name.</returns>
    /// <exception cref="ArgumentException">An input has a wrong name, dtype or shape, or a value that the model refuses.</exception>
    /// <exception cref="OperationCanceledException">The token was cancelled.</exception>
    Task<Predictions> PredictAllAsync(Data x, CancellationToken cancellationToken = default);
}
