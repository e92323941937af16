namespace KerasCompat;

/// <summary>Runs a signature: small work on the caller's thread, and large work on TensorFlow's threads.</summary>
internal sealed class Engine : IDisposable
{
    // Multiply-adds, as estimated from above. Past this, more threads repay the cost of waking them.
    private const long LargeWork = 8_000_000;

    private readonly Session pooled;
    private readonly Session? serial;
    private readonly long weights;
    private volatile bool serialWorks = true;

    public Engine(SavedModelFolder model)
    {
        weights = model.WeightBytes / sizeof(float);
        pooled = new(model, null, onCallersThread: false);
        try
        {
            byte[]? frozen = Freezer.Freeze(model, pooled);
            if (frozen is not null)
            {
                pooled.Dispose();
                pooled = new(model, frozen, onCallersThread: false);
            }

            // Each session has its own variables, so a model that changes them gets only one.
            if (weights < LargeWork && Session.CanRunOnCallersThread && !model.KeepsState)
            {
                serial = new(model, frozen, onCallersThread: true);
            }
        }
        catch
        {
            Dispose();
            throw;
        }
    }

    /// <summary>How often an input may put each weight to use: once for each row, pixel, time step or token.</summary>
    public static long Positions(DType dtype, ReadOnlySpan<int> shape, int size)
    {
        bool holdsTokens = shape.Length < 2 || (shape.Length == 2 && (dtype == DType.Int32 || dtype == DType.Int64 || dtype == DType.String));
        return holdsTokens || size == 0 ? size : size / shape[^1];
    }

    /// <summary>The caller deletes the results. The choice of threads depends only on shapes, so equal calls give equal bits.</summary>
    public void Run(ReadOnlySpan<nint> inputs, Span<nint> results, long positions, Endpoint[] described)
    {
        using Native.Status status = new();
        bool isSmall = serial is not null && serialWorks && positions * weights < LargeWork;
        if (isSmall && serial!.TryRun(inputs, results, status))
        {
            return;
        }

        if (!pooled.TryRun(inputs, results, status))
        {
            throw Failure(status, described);
        }

        if (isSmall)
        {
            serialWorks = false; // its executor lacks something, such as the control flow of TensorFlow 1
        }
    }

    public void Dispose()
    {
        pooled.Dispose();
        serial?.Dispose();
    }

    private static Exception Failure(Native.Status status, Endpoint[] inputs) =>
        status.BlamesArguments
            ? new ArgumentException($"{status.Cause}. The model cannot take this value of {string.Join(" and ", inputs.Select(input => $"\"{input.Spec.Name}\""))}.")
            : new KerasException($"{status.Cause}.");
}
