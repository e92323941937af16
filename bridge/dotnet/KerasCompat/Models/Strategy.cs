namespace KerasCompat;

/// <summary>
/// Spreads training over several devices or processes. Each is a replica, which holds a copy of the
/// weights and takes a part of every batch.
/// </summary>
public sealed class Strategy
{
    private readonly Opaque strategy;

    private Strategy(Opaque made)
    {
        strategy = made;
        (Replicas, IsChief) = Py.Call<(int, bool)>("distribution.describe", made);
    }

    /// <summary>The number of replicas, over all the workers.</summary>
    public int Replicas { get; }

    /// <summary>Whether this process is the one that writes the models, checkpoints and logs.</summary>
    public bool IsChief { get; }

    /// <summary>A replica on each of these devices of this machine. With none named, on each GPU, or else on the CPU.</summary>
    /// <param name="devices">Names such as <c>"GPU:0"</c>.</param>
    /// <returns>The strategy. Make the model in its <c>Build</c>.</returns>
    /// <exception cref="ArgumentException">A device does not exist, or is named twice.</exception>
    public static Strategy Mirrored(params string[] devices) =>
        new(Py.Call<Opaque>("distribution.mirrored", [Arguments.Required(devices)]));

    /// <summary>
    /// Joins the cluster that the variable <c>TF_CONFIG</c> describes, and waits for its other workers. It must come
    /// before the first tensor, layer or seed. Without the variable, this process is the only worker.
    /// </summary>
    /// <param name="timeout">How long to wait for the others: 10 minutes.</param>
    /// <returns>The strategy. Make the model in its <c>Build</c>.</returns>
    /// <exception cref="ArgumentException">The variable does not describe a cluster.</exception>
    /// <exception cref="IOException">Another worker did not come in time.</exception>
    /// <exception cref="InvalidOperationException">TensorFlow has set up its devices already.</exception>
    public static Strategy MultiWorkerMirrored(TimeSpan? timeout = null) =>
        new(Py.Call<Opaque>("distribution.multi_worker", Environment.GetEnvironmentVariable("TF_CONFIG"), timeout?.TotalSeconds ?? 600));

    /// <summary>
    /// Runs a function that makes or loads a model, with its layers, optimizer and metrics, on the calling thread.
    /// The model then uses this strategy from any thread. No scope stays open, so an await cannot lose one.
    /// </summary>
    /// <param name="build">Makes or loads the model, and compiles it.</param>
    /// <returns>What the function returned.</returns>
    /// <exception cref="InvalidOperationException">It is called within another strategy's <c>Build</c>.</exception>
    public T Build<T>(Func<T> build)
        where T : Handle
    {
        ArgumentNullException.ThrowIfNull(build);
        T? built = null;
        Action inScope = () =>
        {
            built = build() ?? throw new ArgumentException("The function returned null.", nameof(build));
            Py.Call("runtime.host.identity", built); // a part that is written in C# is made on its first use
        };
        Py.CallUnrecorded<Nothing>("distribution.within", [strategy, inScope]);
        return built!;
    }
}
