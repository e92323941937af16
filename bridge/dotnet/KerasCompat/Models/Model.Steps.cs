namespace KerasCompat;

// What a model that is written in C# overrides to be trained, scored or run in its own way.
public partial class Model
{
    /// <summary>One step of <c>Fit</c>. Override it to train in another way. It runs once, on placeholders.</summary>
    /// <param name="batch">The data of the step.</param>
    /// <returns>The values to log, by name. For a mean over the epoch, return the result of a metric that the model holds.</returns>
    protected virtual IReadOnlyDictionary<string, Tensor> TrainStep(Batch batch) => Py.Call<Dictionary<string, Tensor>>("steps.train", this, Arguments.Required(batch));

    /// <summary>One step of <c>Evaluate</c> and of a fit's validation. It runs once, on placeholders.</summary>
    /// <param name="batch">The data of the step.</param>
    /// <returns>The values to log, by name. For a mean over the data, return the result of a metric that the model holds.</returns>
    protected virtual IReadOnlyDictionary<string, Tensor> TestStep(Batch batch) => Py.Call<Dictionary<string, Tensor>>("steps.test", this, Arguments.Required(batch));

    /// <summary>One step of <c>Predict</c>. It runs once, on placeholders. <c>Apply</c> and exports do not use it.</summary>
    /// <param name="batch">The data of the step.</param>
    /// <returns>The outputs, each with a row for each example.</returns>
    protected virtual IReadOnlyList<Tensor> PredictStep(Batch batch) => Py.Call<Tensor[]>("steps.predict", this, Arguments.Required(batch));

    /// <summary>
    /// The loss of a batch: the compiled one, with the layers' own losses added. Override it to train and validate
    /// by another formula, and leave the steps as they are.
    /// </summary>
    /// <param name="batch">The data of the step.</param>
    /// <param name="predictions">The model's outputs for it.</param>
    /// <returns>A scalar.</returns>
    /// <exception cref="ArgumentException">The model has no loss.</exception>
    /// <example><code>
    /// using var model = new Autoencoder();
    /// model.Compile("adam");
    /// model.Fit(NDArray.Zeros((20, 4)), validationSplit: 0.2);
    ///
    /// sealed class Autoencoder : Model
    /// {
    ///     private readonly Layer encoder = Layers.Dense(2), decoder = Layers.Dense(4);
    ///
    ///     protected override Tensor Call(Tensor input, bool training) => decoder.Apply(encoder.Apply(input));
    ///
    ///     protected override Tensor ComputeLoss(Batch batch, params IReadOnlyList&lt;Tensor&gt; predictions) =>
    ///         Ops.Mean(Ops.Square(predictions[0] - batch.X[0]));
    /// }
    /// </code></example>
    protected virtual Tensor ComputeLoss(Batch batch, params IReadOnlyList<Tensor> predictions) =>
        Py.Call<Tensor>("steps.compute_loss", this, Arguments.Required(batch), predictions);

    /// <summary>Updates the tracked loss and the compiled metrics, in a step of your own.</summary>
    /// <param name="batch">The data of the step.</param>
    /// <param name="loss">Its loss.</param>
    /// <param name="predictions">The model's outputs for it. Without compiled metrics, none are needed.</param>
    /// <returns>The running value of each of the model's metrics, for the step to return.</returns>
    protected IReadOnlyDictionary<string, Tensor> ComputeMetrics(Batch batch, Tensor loss, params IReadOnlyList<Tensor> predictions) =>
        Py.Call<Dictionary<string, Tensor>>("steps.compute_metrics", this, Arguments.Required(batch), Arguments.Required(loss), predictions);

    private protected override Dictionary<string, Delegate> Entries(Peer peer)
    {
        Dictionary<string, Delegate> entries = base.Entries(peer);
        (string Method, string Key, Delegate Entry)[] optional =
        [
            (nameof(TrainStep), "train_step", peer.Entry(static (Model model, Batch batch) => model.TrainStep(batch)?.ToDictionary())),
            (nameof(TestStep), "test_step", peer.Entry(static (Model model, Batch batch) => model.TestStep(batch)?.ToDictionary())),
            (nameof(PredictStep), "predict_step", peer.Entry(static (Model model, Batch batch) => model.PredictStep(batch))),
            (nameof(ComputeLoss), "compute_loss", peer.Entry(static (Model model, (Batch Batch, Tensor[] Outputs) step) => model.ComputeLoss(step.Batch, step.Outputs))),
        ];
        foreach ((_, string key, Delegate entry) in optional.Where(hook => Overrides.Any(this, hook.Method)))
        {
            entries[key] = entry;
        }

        if (!Overrides.Any(this, nameof(Build), nameof(BuildAll), nameof(Call), nameof(CallAll)))
        {
            entries["has_only_steps"] = static (bool _) => true;
        }

        return entries;
    }
}

/// <summary>The data of one step of a fit, an evaluation or a prediction.</summary>
public sealed class Batch : Handle
{
    private Batch()
    {
    }

    /// <summary>The inputs.</summary>
    public IReadOnlyList<Tensor> X => Get<Tensor[]>("x");

    /// <summary>The targets, which are none if the call had none.</summary>
    public IReadOnlyList<Tensor> Y => Get<Tensor[]?>("y") ?? [];

    /// <summary>The sample weights, which are none if the call had none.</summary>
    public IReadOnlyList<Tensor> SampleWeight => Get<Tensor[]?>("sample_weight") ?? [];

    /// <summary>Whether the step trains, for code that also runs in validation.</summary>
    public bool Training => Get<bool>("training");
}
