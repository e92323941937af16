namespace KerasCompat;

/// <summary>A report from <see cref="Model.FitAsync"/>, after each batch and after each epoch.</summary>
/// <param name="Epoch">The epoch, from 0.</param>
/// <param name="Batch">The batch within it, from 0, or null at the end of the epoch.</param>
/// <param name="Logs">The running loss and metrics; at the end of an epoch, the validation's too.</param>
public sealed record FitProgress(int Epoch, int? Batch, Logs Logs);

public partial class Model
{
    private const int StackBytes = 16 << 20;

    /// <summary>Sets how the model is trained. Arguments that are left out have Keras's defaults.</summary>
    public void Compile(
        Optimizer? optimizer = null,
        OutputLosses? loss = null,
        OutputWeights? lossWeights = null,
        OutputMetrics? metrics = null,
        OutputMetrics? weightedMetrics = null,
        bool? runEagerly = null,
        int? stepsPerExecution = null,
        bool? jitCompile = null,
        bool? autoScaleLoss = null) =>
        Exclusively<Nothing>(
            "compile",
            ("optimizer", optimizer),
            ("loss", loss),
            ("loss_weights", lossWeights),
            ("metrics", metrics),
            ("weighted_metrics", weightedMetrics),
            ("run_eagerly", runEagerly),
            ("steps_per_execution", stepsPerExecution),
            ("jit_compile", jitCompile),
            ("auto_scale_loss", autoScaleLoss));

    /// <summary>Trains the model, with Keras's arguments. It borrows the arrays: do not change them meanwhile.</summary>
    public History Fit(
        Data x,
        Data? y = null,
        int? batchSize = null,
        int? epochs = null,
        int? verbose = null,
        IEnumerable<Callback>? callbacks = null,
        double? validationSplit = null,
        ValidationData? validationData = null,
        bool? shuffle = null,
        IReadOnlyDictionary<int, double>? classWeight = null,
        Data? sampleWeight = null,
        int? initialEpoch = null,
        int? stepsPerEpoch = null,
        int? validationSteps = null,
        int? validationBatchSize = null,
        int? validationFreq = null) =>
        PlanFit(
            copy: false, x, y, batchSize, epochs, verbose, callbacks, validationSplit, validationData, shuffle, classWeight, sampleWeight,
            initialEpoch, stepsPerEpoch, validationSteps, validationBatchSize, validationFreq, null, CancellationToken.None)();

    /// <summary>
    /// Trains on a thread of its own, on copies of the arrays. Cancellation stops it within a batch and
    /// leaves the model usable.
    /// </summary>
    public Task<History> FitAsync(
        Data x,
        Data? y = null,
        int? batchSize = null,
        int? epochs = null,
        int? verbose = null,
        IEnumerable<Callback>? callbacks = null,
        double? validationSplit = null,
        ValidationData? validationData = null,
        bool? shuffle = null,
        IReadOnlyDictionary<int, double>? classWeight = null,
        Data? sampleWeight = null,
        int? initialEpoch = null,
        int? stepsPerEpoch = null,
        int? validationSteps = null,
        int? validationBatchSize = null,
        int? validationFreq = null,
        IProgress<FitProgress>? progress = null,
        CancellationToken cancellationToken = default)
    {
        Func<History> fit = PlanFit(
            copy: true, x, y, batchSize, epochs, verbose, callbacks, validationSplit, validationData, shuffle, classWeight, sampleWeight,
            initialEpoch, stepsPerEpoch, validationSteps, validationBatchSize, validationFreq, progress, cancellationToken);

        // The fit keeps the model and the overrides that it starts with, even if the caller lets go of them.
        Ambient? ambient = Ambient.Current?.Snapshot();
        TaskCompletionSource<History> completion = new(TaskCreationOptions.RunContinuationsAsynchronously);
        new Thread(Work, StackBytes) { IsBackground = true, Name = "Keras fit" }.Start();
        return completion.Task;

        void Work()
        {
            try
            {
                Ambient.Restore(ambient);
                cancellationToken.ThrowIfCancellationRequested();
                completion.SetResult(fit());
            }
            catch (OperationCanceledException) when (cancellationToken.IsCancellationRequested)
            {
                completion.SetCanceled(cancellationToken);
            }
            catch (Exception error)
            {
                completion.SetException(error);
            }
            finally
            {
                Py.LeaveThread();
            }
        }
    }

    /// <summary>The loss and metrics on this data, by name.</summary>
    public Logs Evaluate(
        Data x, Data? y = null, int? batchSize = null, int? verbose = null, Data? sampleWeight = null, int? steps = null, IEnumerable<Callback>? callbacks = null) =>
        Py.CallUnrecorded<Logs>(
            "models.evaluate",
            [this, Watcher(CancellationToken.None), Lend(Arguments.Required(x)), Lend(y)],
            ("batch_size", batchSize),
            ("verbose", verbose),
            ("sample_weight", Lend(sampleWeight)),
            ("steps", steps),
            ("callbacks", ForThisModel(callbacks)));

    /// <summary>The model's output. It prints nothing unless asked to, and throws if there are several outputs.</summary>
    public NDArray Predict(Data x, int? batchSize = null, int? verbose = null, int? steps = null, IEnumerable<Callback>? callbacks = null) =>
        Single(PredictAll(x, batchSize, verbose, steps, callbacks), "outputs", nameof(PredictAll));

    /// <summary>All the model's outputs, by position or name.</summary>
    public Predictions PredictAll(Data x, int? batchSize = null, int? verbose = null, int? steps = null, IEnumerable<Callback>? callbacks = null) =>
        new(Py.CallUnrecorded<(string, NDArray)[]>(
            "models.predict",
            [this, Watcher(CancellationToken.None), Lend(Arguments.Required(x))],
            ("batch_size", batchSize),
            ("verbose", verbose),
            ("steps", steps),
            ("callbacks", ForThisModel(callbacks))));

    /// <summary>One gradient step. As in Keras, the results are running means since <see cref="ResetMetrics"/>.</summary>
    public Logs TrainOnBatch(Data x, Data? y = null, Data? sampleWeight = null, IReadOnlyDictionary<int, double>? classWeight = null) =>
        Py.CallUnrecorded<Logs>(
            "models.on_batch", [this, "train_on_batch", Arguments.Required(x), y], ("sample_weight", sampleWeight), ("class_weight", classWeight?.ToDictionary()));

    /// <summary>The loss and metrics on one batch, as running means since <see cref="ResetMetrics"/>.</summary>
    public Logs TestOnBatch(Data x, Data? y = null, Data? sampleWeight = null) =>
        Py.CallUnrecorded<Logs>("models.on_batch", [this, "test_on_batch", Arguments.Required(x), y], ("sample_weight", sampleWeight));

    /// <summary>Starts the running loss and metrics afresh.</summary>
    public void ResetMetrics() => Exclusively<Nothing>("reset_metrics");

    private static object? Lend(Data? data) => data?.Send(copy: false);

    /// <summary>Python calls it before each batch, which is also where a fit stops when the process exits.</summary>
    private static Action Watcher(CancellationToken token) => () => token.ThrowIfCancellationRequested();

    /// <summary>What the latest fit, evaluation and prediction chose and why, and the form that each layer took.</summary>
    public string Explain() => Py.Call<string>("kc.explain", this);

    private Callback[]? ForThisModel(IEnumerable<Callback>? callbacks) => callbacks?.Select(callback => Arguments.Required(callback).For(this)).ToArray();

    private Func<History> PlanFit(
        bool copy, Data x, Data? y, int? batchSize, int? epochs, int? verbose, IEnumerable<Callback>? callbacks, double? validationSplit,
        ValidationData? validationData, bool? shuffle, IReadOnlyDictionary<int, double>? classWeight, Data? sampleWeight, int? initialEpoch,
        int? stepsPerEpoch, int? validationSteps, int? validationBatchSize, int? validationFreq, IProgress<FitProgress>? progress, CancellationToken token)
    {
        Opaque model = Py.Call<Opaque>("host.identity", this);
        object?[] arguments = [model, Watcher(token), Arguments.Required(x).Send(copy), y?.Send(copy)];
        (string, object?)[] named =
        [
            ("batch_size", batchSize),
            ("epochs", epochs),
            ("verbose", verbose),
            ("callbacks", ForThisModel(progress is null ? callbacks : [.. callbacks ?? [], new Reporter(progress)])),
            ("validation_split", validationSplit),
            ("validation_data", validationData?.Send(copy)),
            ("shuffle", shuffle),
            ("class_weight", classWeight?.ToDictionary()),
            ("sample_weight", sampleWeight?.Send(copy)),
            ("initial_epoch", initialEpoch),
            ("steps_per_epoch", stepsPerEpoch),
            ("validation_steps", validationSteps),
            ("validation_batch_size", validationBatchSize),
            ("validation_freq", validationFreq),
        ];
        return () =>
        {
            using (model)
            {
                var (epochNumbers, values) = Py.CallUnrecorded<(int[], Dictionary<string, IReadOnlyList<double>>)>("models.fit", arguments, named);
                return new(epochNumbers, values);
            }
        };
    }

    private sealed class Reporter(IProgress<FitProgress> progress) : Callback
    {
        private int current;

        public override void OnEpochBegin(int epoch, Logs logs) => current = epoch;

        public override void OnTrainBatchEnd(int batch, Logs logs) => progress.Report(new(current, batch, logs));

        public override void OnEpochEnd(int epoch, Logs logs) => progress.Report(new(epoch, null, logs));
    }
}
