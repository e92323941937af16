namespace KerasCompat;

/// <summary>What a model takes and gives.</summary>
/// <param name="Inputs">In the order in which the engine takes them.</param>
/// <param name="Outputs">In the order in which the engine gives them.</param>
/// <param name="InputsAreOrdered">Whether that order is the model's own, so that a caller can rely on it.</param>
/// <param name="HasRows">Whether the first axis of each input counts the examples.</param>
/// <param name="ClassNames">Null if the file has none.</param>
/// <param name="Metadata">The texts that the file holds beside its graph, by key.</param>
internal sealed record ModelDescription(
    TensorSpec[] Inputs, TensorSpec[] Outputs, bool InputsAreOrdered, bool HasRows, string[]? ClassNames, IReadOnlyDictionary<string, string> Metadata)
{
    /// <summary>Whether a call may change what the next one gives, as in a stateful LSTM.</summary>
    public bool KeepsState { get; init; }

    /// <summary>The signature that is run, if the model is a SavedModel.</summary>
    public string? Signature { get; init; }
}

/// <summary>
/// Runs a model on inputs that <see cref="InputRules"/> has checked. Any number of threads may call it, and
/// disposal waits for their calls. What is wrong with a file throws <see cref="InvalidDataException"/> on loading.
/// </summary>
internal interface IEngine : IDisposable
{
    string Name { get; }

    ModelDescription Description { get; }

    /// <summary>An engine that cannot stop a call ignores the token.</summary>
    NDArray[] Run(NDArray[] inputs, CancellationToken cancellation);

    /// <summary>For one input and one output, with no managed allocation. Returns the number of elements written.</summary>
    int Run<TInput, TOutput>(ReadOnlySpan<TInput> input, ReadOnlySpan<int> shape, Span<TOutput> output)
        where TInput : unmanaged
        where TOutput : unmanaged;
}
