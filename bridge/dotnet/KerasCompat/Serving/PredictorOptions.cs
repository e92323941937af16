namespace KerasCompat;

/// <summary>How a <see cref="Predictor"/> runs its model.</summary>
public sealed record PredictorOptions
{
    /// <summary><c>"onnxruntime"</c> or <c>"tensorflow"</c>, to insist on that engine. Null takes the one that suits the model.</summary>
    public string? Engine
    {
        get;
        set => field = value is null or OnnxEngine.EngineName or TensorFlowEngine.EngineName
            ? value
            : throw new ArgumentException($"Expected the engine \"{OnnxEngine.EngineName}\" or \"{TensorFlowEngine.EngineName}\". Received: \"{value}\".");
    }

    /// <summary>
    /// The most threads that one call may use. Null allows one for each core. With 1, each call stays on
    /// its caller's thread, which suits a service that has more requests than cores.
    /// </summary>
    public int? Threads
    {
        get;
        set => field = value is null or > 0 ? value : throw new ArgumentOutOfRangeException(nameof(Threads), $"Expected 1 or more threads. Received: {value}.");
    }

    /// <summary>The limit as both engines take it: 0 leaves the number to them.</summary>
    internal int ThreadLimit => Math.Min(Threads ?? 0, Environment.ProcessorCount);
}
