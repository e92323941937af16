using System.Runtime.CompilerServices;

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
    /// <param name="optimizer">What updates the weights; RMSprop by default.</param>
    /// <param name="loss">One loss, or one for each output. A model that computes its own needs none.</param>
    /// <param name="lossWeights">How much each output's loss counts.</param>
    /// <param name="metrics">What to report beside the loss.</param>
    /// <param name="weightedMetrics">Metrics that sample weights and class weights apply to.</param>
    /// <param name="runEagerly">Whether each step runs op by op, so that your code sees values. It is slow, and meant for debugging.</param>
    /// <param name="stepsPerExecution">How many batches run between two calls of the callbacks; 1 by default.</param>
    /// <param name="jitCompile">True or false forces or forbids XLA. Left out, each fit chooses.</param>
    /// <param name="autoScaleLoss">Whether a mixed_float16 model gets a LossScaleOptimizer; true by default.</param>
    /// <exception cref="ArgumentException">A name is unknown, or a setting is out of range.</exception>
    /// <exception cref="InvalidOperationException">The model is being fitted.</exception>
    /// <example><code>
    /// using var model = new Sequential(Layers.Input(4), Layers.Dense(3));
    /// model.Compile(Optimizers.Adam(1e-3), Losses.SparseCategoricalCrossentropy(fromLogits: true), metrics: ["accuracy"]);
    /// </code></example>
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

    /// <inheritdoc cref="Compile(Optimizer?, OutputLosses?, OutputWeights?, OutputMetrics?, OutputMetrics?, bool?, int?, bool?, bool?)"/>
    [OverloadResolutionPriority(-1)] // only for metrics in the third place, where Keras has the loss weights
    public void Compile(
        Optimizer? optimizer,
        OutputLosses? loss,
        OutputMetrics? metrics,
        OutputMetrics? weightedMetrics = null,
        bool? runEagerly = null,
        int? stepsPerExecution = null,
        bool? jitCompile = null,
        bool? autoScaleLoss = null) =>
        Compile(optimizer, loss, lossWeights: null, metrics, weightedMetrics, runEagerly, stepsPerExecution, jitCompile, autoScaleLoss);

    /// <summary>Trains the model, with Keras's arguments. It borrows the arrays: do not change them meanwhile.</summary>
    /// <param name="x">The inputs, with one example in each row, or a dataset that holds the targets too.</param>
    /// <param name="y">The targets. Leave them out for a dataset, or for a model that needs none.</param>
    /// <param name="batchSize">The examples in each batch; 32 by default.</param>
    /// <param name="epochs">The epoch to stop before; 1 by default.</param>
    /// <param name="verbose">0 prints nothing, 1 a bar and 2 a line. The default is the bar on a terminal, and otherwise the line.</param>
    /// <param name="callbacks">What to call as the work goes on.</param>
    /// <param name="validationSplit">The share of the arrays, from their end, to validate on and not train on.</param>
    /// <param name="validationData">What to validate on after each epoch.</param>
    /// <param name="shuffle">Whether each epoch has another order; true by default.</param>
    /// <param name="classWeight">How much the examples of each class count in the loss.</param>
    /// <param name="sampleWeight">How much each example counts in the loss.</param>
    /// <param name="initialEpoch">The epoch to start at, when resuming.</param>
    /// <param name="stepsPerEpoch">The batches in an epoch. A dataset that repeats needs it.</param>
    /// <param name="validationSteps">The most batches in a validation.</param>
    /// <param name="validationBatchSize">The examples in a validation batch; as in training by default.</param>
    /// <param name="validationFreq">Validates once in this many epochs.</param>
    /// <returns>The loss and metrics of each epoch.</returns>
    /// <exception cref="ArgumentException">The model is not compiled, or the data do not suit it.</exception>
    /// <exception cref="InvalidOperationException">The model is being fitted on another thread.</exception>
    /// <example><code>
    /// using var model = new Sequential(Layers.Input(3), Layers.Dense(1));
    /// model.Compile("adam", "mse");
    /// History history = model.Fit(NDArray.Zeros((40, 3)), NDArray.Zeros((40, 1)), epochs: 2, validationSplit: 0.2);
    /// Console.WriteLine(history["val_loss"][^1]);
    /// </code></example>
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
    /// <param name="x">The inputs, with one example in each row, or a dataset that holds the targets too.</param>
    /// <param name="y">The targets. Leave them out for a dataset, or for a model that needs none.</param>
    /// <param name="batchSize">The examples in each batch; 32 by default.</param>
    /// <param name="epochs">The epoch to stop before; 1 by default.</param>
    /// <param name="verbose">0 prints nothing, 1 a bar and 2 a line. The default is the bar on a terminal, and otherwise the line.</param>
    /// <param name="callbacks">What to call as the work goes on.</param>
    /// <param name="validationSplit">The share of the arrays, from their end, to validate on and not train on.</param>
    /// <param name="validationData">What to validate on after each epoch.</param>
    /// <param name="shuffle">Whether each epoch has another order; true by default.</param>
    /// <param name="classWeight">How much the examples of each class count in the loss.</param>
    /// <param name="sampleWeight">How much each example counts in the loss.</param>
    /// <param name="initialEpoch">The epoch to start at, when resuming.</param>
    /// <param name="stepsPerEpoch">The batches in an epoch. A dataset that repeats needs it.</param>
    /// <param name="validationSteps">The most batches in a validation.</param>
    /// <param name="validationBatchSize">The examples in a validation batch; as in training by default.</param>
    /// <param name="validationFreq">Validates once in this many epochs.</param>
    /// <param name="progress">Gets a report after each batch and each epoch.</param>
    /// <param name="cancellationToken">Stops the fit.</param>
    /// <returns>The loss and metrics of each epoch. The task fails with what <c>Fit</c> would throw.</returns>
    /// <exception cref="OperationCanceledException">From the task: the fit was cancelled.</exception>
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

    /// <summary>Scores the model, without training it.</summary>
    /// <param name="x">The inputs, with one example in each row, or a dataset that holds the targets too.</param>
    /// <param name="y">The targets. Leave them out for a dataset, or for a model that needs none.</param>
    /// <param name="batchSize">The examples in each batch; 32 by default.</param>
    /// <param name="verbose">0 prints nothing, 1 a bar and 2 a line. The default is the bar on a terminal, and otherwise the line.</param>
    /// <param name="sampleWeight">How much each example counts in the loss.</param>
    /// <param name="steps">The most batches to take. A dataset that repeats needs it.</param>
    /// <param name="callbacks">What to call as the work goes on.</param>
    /// <returns>The loss and metrics, by name.</returns>
    /// <exception cref="ArgumentException">The model is not compiled, or the data do not suit it.</exception>
    /// <exception cref="InvalidOperationException">The model is being fitted on another thread.</exception>
    /// <example><code>
    /// using var model = new Sequential(Layers.Input(3), Layers.Dense(1));
    /// model.Compile("adam", "mse", metrics: ["mae"]);
    /// Console.WriteLine(model.Evaluate(NDArray.Zeros((8, 3)), NDArray.Zeros((8, 1)), verbose: 0)["mae"]);
    /// </code></example>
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

    /// <summary>Runs a model of one output.</summary>
    /// <param name="x">The inputs, with one example in each row, or a dataset.</param>
    /// <param name="batchSize">The examples in each batch; 32 by default.</param>
    /// <param name="verbose">0, the default, prints nothing; 1 prints a bar and 2 a line.</param>
    /// <param name="steps">The most batches to take. A dataset that repeats needs it.</param>
    /// <param name="callbacks">What to call as the work goes on.</param>
    /// <returns>The output, with a row for each example.</returns>
    /// <exception cref="ArgumentException">The inputs do not suit the model.</exception>
    /// <exception cref="InvalidOperationException">There are several outputs. Use <c>PredictAll</c>.</exception>
    /// <example><code>
    /// using var model = new Sequential(Layers.Input(3), Layers.Dense(2, activation: "softmax"));
    /// Console.WriteLine(model.Predict(NDArray.From([0.1f, 0.5f, 0.2f], 1, 3)));
    /// </code></example>
    public NDArray Predict(Data x, int? batchSize = null, int? verbose = null, int? steps = null, IEnumerable<Callback>? callbacks = null) =>
        Single(PredictAll(x, batchSize, verbose, steps, callbacks), "outputs", nameof(PredictAll));

    /// <summary>Runs a model of any number of outputs.</summary>
    /// <param name="x">The inputs, with one example in each row, or a dataset.</param>
    /// <param name="batchSize">The examples in each batch; 32 by default.</param>
    /// <param name="verbose">0, the default, prints nothing; 1 prints a bar and 2 a line.</param>
    /// <param name="steps">The most batches to take. A dataset that repeats needs it.</param>
    /// <param name="callbacks">What to call as the work goes on.</param>
    /// <returns>All the outputs, by position or name.</returns>
    /// <exception cref="ArgumentException">The inputs do not suit the model.</exception>
    public Predictions PredictAll(Data x, int? batchSize = null, int? verbose = null, int? steps = null, IEnumerable<Callback>? callbacks = null) =>
        new(Py.CallUnrecorded<(string, NDArray)[]>(
            "models.predict",
            [this, Watcher(CancellationToken.None), Lend(Arguments.Required(x))],
            ("batch_size", batchSize),
            ("verbose", verbose),
            ("steps", steps),
            ("callbacks", ForThisModel(callbacks))));

    /// <summary>Takes one gradient step. As in Keras, it first resets the metrics.</summary>
    /// <param name="x">The inputs of the batch.</param>
    /// <param name="y">Its targets.</param>
    /// <param name="sampleWeight">How much each example counts in the loss.</param>
    /// <param name="classWeight">How much the examples of each class count in the loss.</param>
    /// <returns>The loss and metrics of this batch alone, from before the update.</returns>
    /// <exception cref="ArgumentException">The model is not compiled, or the data do not suit it.</exception>
    /// <exception cref="InvalidOperationException">The model is being fitted on another thread.</exception>
    public Logs TrainOnBatch(Data x, Data? y = null, Data? sampleWeight = null, IReadOnlyDictionary<int, double>? classWeight = null) =>
        Py.CallUnrecorded<Logs>(
            "models.on_batch", [this, "train_on_batch", Arguments.Required(x), y], ("sample_weight", sampleWeight), ("class_weight", classWeight?.ToDictionary()));

    /// <summary>Scores one batch. As in Keras, it first resets the metrics.</summary>
    /// <param name="x">The inputs of the batch.</param>
    /// <param name="y">Its targets.</param>
    /// <param name="sampleWeight">How much each example counts in the loss.</param>
    /// <returns>The loss and metrics of this batch alone.</returns>
    /// <exception cref="ArgumentException">The model is not compiled, or the data do not suit it.</exception>
    /// <exception cref="InvalidOperationException">The model is being fitted on another thread.</exception>
    public Logs TestOnBatch(Data x, Data? y = null, Data? sampleWeight = null) =>
        Py.CallUnrecorded<Logs>("models.on_batch", [this, "test_on_batch", Arguments.Required(x), y], ("sample_weight", sampleWeight));

    /// <summary>Starts the running loss and metrics afresh.</summary>
    public void ResetMetrics() => Exclusively<Nothing>("reset_metrics");

    private static object? Lend(Data? data) => data?.Send(copy: false);

    /// <summary>Python calls it before each batch, which is also where a fit stops when the process exits.</summary>
    private static Action Watcher(CancellationToken token) => () => token.ThrowIfCancellationRequested();

    /// <summary>Tells what the latest fit, evaluation and prediction chose and why, and the form that each layer took.</summary>
    /// <returns>A report for people to read.</returns>
    public string Explain() => Py.Call<string>("kc.explain", this);

    private Callback[]? ForThisModel(IEnumerable<Callback>? callbacks) => callbacks?.Select(callback => Arguments.Required(callback).For(this)).ToArray();

    private Func<History> PlanFit(
        bool copy, Data x, Data? y, int? batchSize, int? epochs, int? verbose, IEnumerable<Callback>? callbacks, double? validationSplit,
        ValidationData? validationData, bool? shuffle, IReadOnlyDictionary<int, double>? classWeight, Data? sampleWeight, int? initialEpoch,
        int? stepsPerEpoch, int? validationSteps, int? validationBatchSize, int? validationFreq, IProgress<FitProgress>? progress, CancellationToken token)
    {
        Opaque model = Py.Call<Opaque>("runtime.host.identity", this);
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
                return new(epochNumbers, values, validationFreq ?? 1);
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
