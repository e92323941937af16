namespace KerasCompat;

/// <summary>
/// Runs a model on the CPU, through the C API of ONNX Runtime or of TensorFlow. Any number of threads may
/// call it at once: it takes no GIL. It comes from <see cref="Model.ToPredictor"/> or <see cref="Load"/>.
/// </summary>
public sealed class Predictor : IPredictor
{
    private readonly IEngine engine;
    private readonly InputRules rules;
    private readonly TensorSpec[] outputs;
    private volatile bool disposed;

    internal Predictor(IEngine engine)
    {
        ModelDescription model = engine.Description;
        (this.engine, rules, outputs) = (engine, new(model), model.Outputs);
        (Inputs, Outputs, ClassNames) = (model.Inputs.AsReadOnly(), outputs.AsReadOnly(), model.ClassNames?.AsReadOnly());
    }

    /// <inheritdoc/>
    public string Engine => engine.Name;

    /// <inheritdoc/>
    public IReadOnlyList<TensorSpec> Inputs { get; }

    /// <inheritdoc/>
    public IReadOnlyList<TensorSpec> Outputs { get; }

    /// <inheritdoc/>
    public IReadOnlyList<string>? ClassNames { get; }

    /// <inheritdoc/>
    public IReadOnlyDictionary<string, string> Metadata => Description.Metadata;

    internal ModelDescription Description => engine.Description;

    /// <summary>
    /// Opens an ONNX file with ONNX Runtime, or a SavedModel folder or a frozen graph with TensorFlow.
    /// It starts no Python. A model is a program: load only what you trust.
    /// </summary>
    /// <param name="folder">The file or folder.</param>
    /// <param name="signature">The signature of a SavedModel to run, if not the default one.</param>
    /// <param name="safeMode">False allows TensorFlow's models links that leave their folder, and ops that read or write files.</param>
    /// <param name="library">The folder of the engine's native library. It has no effect once the process has loaded that library.</param>
    /// <param name="inputs">The nodes or tensors to feed in a frozen graph, in order, if not its placeholders.</param>
    /// <param name="outputs">The nodes or tensors to fetch from a frozen graph, in order, if not all of its ends.</param>
    /// <param name="options">The threads and the engine.</param>
    /// <returns>A predictor to keep and share. Dispose it to free the model.</returns>
    /// <exception cref="FileNotFoundException">Nothing is at the path.</exception>
    /// <exception cref="ArgumentException">The model is damaged, unsafe or of another format, or an argument does not apply to it.</exception>
    /// <exception cref="KerasException">The engine's native library was not found.</exception>
    /// <example><code>
    /// using Predictor served = Predictor.Load("model.onnx");
    /// NDArray scores = served.Predict(NDArray.From(new float[,] { { 0.5f, 1.5f, 2f } }));
    /// Console.WriteLine(scores.ArgMax(axis: -1));
    /// </code></example>
    public static Predictor Load(
        string folder, string? signature = null, bool safeMode = true, string? library = null,
        string[]? inputs = null, string[]? outputs = null, PredictorOptions? options = null) =>
        new(new ModelSource(Arguments.Required(folder), signature, safeMode, inputs, outputs).Open(library, options ?? new()));

    /// <inheritdoc/>
    public NDArray Predict(Data x)
    {
        RequireOneOutput(outputs.Length, nameof(PredictAll));
        return Run(Arrange(x), default)[0];
    }

    /// <inheritdoc/>
    public Predictions PredictAll(Data x) => Named(Run(Arrange(x), default));

    /// <inheritdoc/>
    public int Predict<TInput, TOutput>(ReadOnlySpan<TInput> input, Span<TOutput> output, ReadOnlySpan<int> shape = default)
        where TInput : unmanaged
        where TOutput : unmanaged
    {
        ObjectDisposedException.ThrowIf(disposed, this);
        if (Inputs.Count != 1 || outputs.Length != 1)
        {
            throw new InvalidOperationException($"The model has {Inputs.Count} input(s) and {outputs.Length} output(s), not one of each. Use {nameof(PredictAll)}.");
        }

        ReadOnlySpan<int> dimensions = rules.ShapeOfSpan(DType.Of<TInput>(), input.Length, shape, stackalloc int[rules.RankOfSpan]);
        if (rules.IsEmptyBatch(dimensions))
        {
            return 0;
        }

        using Shutdown.Visit visit = Shutdown.EnterPython(); // exit must wait for native code, however it is reached
        return engine.Run(input, dimensions, output);
    }

    /// <inheritdoc/>
    public async Task<NDArray> PredictAsync(Data x, CancellationToken cancellationToken = default)
    {
        RequireOneOutput(outputs.Length, nameof(PredictAllAsync));
        return (await PredictAllAsync(x, cancellationToken).ConfigureAwait(false))[0];
    }

    /// <inheritdoc/>
    public async Task<Predictions> PredictAllAsync(Data x, CancellationToken cancellationToken = default)
    {
        NDArray[] arrays = Arrange(x);
        Task<NDArray[]> running = Task.Run(() => Run(arrays, cancellationToken), cancellationToken);
        return Named(await running.WaitAsync(cancellationToken).ConfigureAwait(false));
    }

    /// <summary>Frees the model, once the calls that are running have finished. Later calls throw.</summary>
    public void Dispose()
    {
        disposed = true;
        engine.Dispose();
    }

    internal static void RequireOneOutput(int count, string alternative)
    {
        if (count != 1)
        {
            throw new InvalidOperationException($"The model has {count} outputs, not one. Use {alternative}.");
        }
    }

    /// <summary>The inputs, checked and in the engine's order.</summary>
    internal NDArray[] Arrange(Data x)
    {
        ObjectDisposedException.ThrowIf(disposed, this);
        return rules.Arrange(Arguments.Required(x));
    }

    internal NDArray[] Run(NDArray[] arrays, CancellationToken cancellation)
    {
        if (arrays.Length > 0 && rules.IsEmptyBatch(arrays[0].Layout.Dimensions))
        {
            return Array.ConvertAll(outputs, spec => NDArray.Zeros([0, .. spec.Shape![1..].Select(length => length ?? 0)], NativeResult.HeldAs(spec.DType)));
        }

        using Shutdown.Visit visit = Shutdown.EnterPython();
        return engine.Run(arrays, cancellation);
    }

    internal Predictions Named(NDArray[] results) => new(outputs.Zip(results, (spec, array) => (spec.Name, array)).ToArray());
}
