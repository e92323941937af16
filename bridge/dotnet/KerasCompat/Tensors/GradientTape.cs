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
    /// <param name="persistent">Whether it can be asked more than once.</param>
    /// <param name="watchAccessedVariables">Whether it records trainable variables without <c>Watch</c>.</param>
    /// <example><code>
    /// using var weight = new Variable(NDArray.Scalar(3f));
    /// using var tape = new GradientTape();
    /// Tensor square = weight * weight;
    /// Console.WriteLine(tape.Gradient(square, weight));
    /// </code></example>
    public GradientTape(bool persistent = false, bool watchAccessedVariables = true)
    {
        this.persistent = persistent;
        tape = Py.Call<Opaque>("differentiation.make_tape", persistent, watchAccessedVariables);
        recording = Ambient.Open(tape, isTape: true);
    }

    /// <summary>Records what is computed from these tensors. Trainable variables need no watching.</summary>
    /// <param name="tensors">Tensors of floats.</param>
    /// <exception cref="ArgumentException">One is not of floats, or is a functional model's placeholder.</exception>
    public void Watch(params IReadOnlyList<Tensor> tensors) => Use<Nothing>("watch", spends: false, tensors);

    /// <summary>The gradient of the sum of <paramref name="target"/>. It throws if the target does not depend on the source.</summary>
    /// <param name="target">What to differentiate.</param>
    /// <param name="source">What to differentiate by.</param>
    /// <param name="outputGradient">The weight of each of the target's elements in the sum. Default: ones.</param>
    /// <returns>The gradient, in the source's shape.</returns>
    /// <exception cref="InvalidOperationException">The target does not depend on the source, or the tape has answered and is not persistent.</exception>
    public Tensor Gradient(Tensor target, Tensor source, Tensor? outputGradient = null) =>
        Gradient(target, [source], outputGradient)[0] ?? throw Unconnected();

    /// <summary>A gradient for each source, with null for one on which the target does not depend.</summary>
    /// <param name="target">What to differentiate.</param>
    /// <param name="sources">What to differentiate by.</param>
    /// <param name="outputGradient">The weight of each of the target's elements in the sum. Default: ones.</param>
    /// <returns>The gradients, in the order and shapes of the sources.</returns>
    /// <exception cref="InvalidOperationException">The tape has answered and is not persistent.</exception>
    public Tensor?[] Gradient(Tensor target, IReadOnlyList<Tensor> sources, Tensor? outputGradient = null) =>
        Use<Tensor?[]>("gradient", spends: true, Arguments.Required(target), Arguments.Required(sources), outputGradient);

    /// <summary>The derivative of each element of the target by each element of the source.</summary>
    /// <param name="target">What to differentiate.</param>
    /// <param name="source">What to differentiate by.</param>
    /// <returns>A tensor with the target's axes, and then the source's.</returns>
    /// <exception cref="InvalidOperationException">The target does not depend on the source, or the tape has answered and is not persistent.</exception>
    public Tensor Jacobian(Tensor target, Tensor source) =>
        Use<Tensor?>("jacobian", spends: true, Arguments.Required(target), Arguments.Required(source)) ?? throw Unconnected();

    /// <summary>Pauses the recording until the result is disposed.</summary>
    /// <returns>What resumes the recording when it is disposed.</returns>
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
