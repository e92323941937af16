namespace KerasCompat;

/// <summary>
/// Records the ops that run from its construction until it is disposed, across awaits, and
/// differentiates them through the gradient registry. Unless it is persistent it answers once.
/// </summary>
public sealed class GradientTape : IDisposable
{
    private readonly Opaque tape;
    private readonly Ambient.Item recording;
    private readonly bool persistent;
    private bool spent;

    /// <summary>Starts recording.</summary>
    public GradientTape(bool persistent = false, bool watchAccessedVariables = true)
    {
        this.persistent = persistent;
        tape = Py.Call<Opaque>("differentiation.make_tape", persistent, watchAccessedVariables);
        recording = Ambient.Open(tape, isTape: true);
    }

    /// <summary>Records what is computed from these tensors. Trainable variables need no watching.</summary>
    public void Watch(params IReadOnlyList<Tensor> tensors) => Use<Nothing>("watch", spends: false, tensors);

    /// <summary>The gradient of the sum of <paramref name="target"/>. It throws if the target does not depend on the source.</summary>
    public Tensor Gradient(Tensor target, Tensor source, Tensor? outputGradient = null) =>
        Gradient(target, [source], outputGradient)[0] ?? throw Unconnected();

    /// <summary>A gradient for each source, with null for one on which the target does not depend.</summary>
    public Tensor?[] Gradient(Tensor target, IReadOnlyList<Tensor> sources, Tensor? outputGradient = null) =>
        Use<Tensor?[]>("gradient", spends: true, Arguments.Required(target), Arguments.Required(sources), outputGradient);

    /// <summary>The derivative of each element of the target by each element of the source.</summary>
    public Tensor Jacobian(Tensor target, Tensor source) =>
        Use<Tensor?>("jacobian", spends: true, Arguments.Required(target), Arguments.Required(source)) ?? throw Unconnected();

    /// <summary>Pauses the recording until the result is disposed.</summary>
    public IDisposable StopRecording() => new Pause(recording);

    /// <summary>Stops recording, and frees what was recorded.</summary>
    public void Dispose()
    {
        recording.Take();
        try
        {
            recording.Dispose();
            tape.Dispose();
        }
        finally
        {
            recording.Release();
        }
    }

    private static InvalidOperationException Unconnected() => new(
        "The target does not depend on the source, as far as the tape saw. Watch a tensor before using it, and check for ops with no gradient, such as Round.");

    private T Use<T>(string method, bool spends, params object?[] arguments)
    {
        // The open tapes first, in their order, so that two threads cannot take them crosswise.
        using Ambient.Entered open = Ambient.Enter(Ambient.Current);
        recording.Take();
        try
        {
            ObjectDisposedException.ThrowIf(tape.IsDisposed, this);
            if (spent)
            {
                throw new InvalidOperationException("This tape has computed its gradients. To ask again, make it with persistent: true.");
            }

            if (spends && !persistent)
            {
                spent = true;
                recording.Dispose();
            }

            return Py.Call<T>($"differentiation.{method}", [tape, .. arguments]);
        }
        finally
        {
            recording.Release();
        }
    }

    private sealed class Pause : IDisposable
    {
        private Ambient.Item? paused;

        public Pause(Ambient.Item recording)
        {
            paused = recording;
            recording.Pause(1);
        }

        public void Dispose() => Interlocked.Exchange(ref paused, null)?.Pause(-1);
    }
}
