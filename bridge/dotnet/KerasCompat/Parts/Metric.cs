namespace KerasCompat;

/// <summary>
/// A metric: a name such as <c>"accuracy"</c>, one of <see cref="Metrics"/>, a delegate, or a class that
/// derives from this one and overrides <see cref="UpdateState(Tensor, Tensor, Tensor?)"/> and <see cref="Result"/>.
/// </summary>
/// <example><code>
/// Metric error = Metrics.MeanAbsoluteError();
/// error.UpdateState(NDArray.From([1f, 2f]), NDArray.From([1f, 4f]));
/// Console.WriteLine(error.Result().Item&lt;float&gt;());
/// </code></example>
public class Metric : Configurable
{
    private readonly string? initialName;

    /// <summary>For a metric that is written in C#.</summary>
    /// <param name="name">Its name in logs. Left out, it is made from the class's.</param>
    protected Metric(string? name = null) => initialName = name;

    private Metric(object literal)
        : base(literal)
    {
    }

    /// <summary>Its name in logs and histories.</summary>
    public string Name => Literal as string ?? Get<string>("name");

    private protected override string Family => "metrics";

    /// <summary>The metric of this name. <c>Compile</c> picks the kind of <c>"accuracy"</c> that fits the loss.</summary>
    /// <param name="name">Keras's name for it, such as <c>"mae"</c>.</param>
    public static implicit operator Metric(string name) => new(literal: Arguments.Required(name));

    /// <summary>Makes a metric that is the mean of a delegate's values.</summary>
    /// <param name="function">From the targets and the predictions to a value for each sample.</param>
    /// <param name="name">Its name in logs and files. Left out, it is the method's.</param>
    /// <returns>The metric.</returns>
    /// <exception cref="ArgumentException">The name has other than letters, digits, <c>_</c>, <c>.</c> and <c>-</c>.</exception>
    public static Metric From(Func<Tensor, Tensor, Tensor> function, string? name = null) =>
        Py.Call<Metric>("parts.metric_from", Arguments.Required(function), name ?? HostFunction.NameOf(function));

    /// <summary>Takes in a batch.</summary>
    /// <param name="yTrue">The targets.</param>
    /// <param name="yPred">The predictions.</param>
    /// <param name="sampleWeight">How much each sample counts.</param>
    /// <exception cref="ArgumentException">The shapes do not agree.</exception>
    /// <exception cref="InvalidOperationException">A class that is written in C# does not override it.</exception>
    public virtual void UpdateState(Tensor yTrue, Tensor yPred, Tensor? sampleWeight = null) =>
        Py.CallNamed<Nothing>("parts.update_metric", [BuiltIn(), Arguments.Required(yTrue), Arguments.Required(yPred)], [("sample_weight", sampleWeight)]);

    /// <summary>Takes in values, for Mean and Sum.</summary>
    /// <param name="values">The values, of any shape.</param>
    /// <exception cref="ArgumentException">The metric needs targets and predictions.</exception>
    public void UpdateState(Tensor values) => Py.Call("parts.update_metric", BuiltIn(), Arguments.Required(values));

    /// <summary>Computes the metric from its state.</summary>
    /// <returns>The value over all batches so far.</returns>
    /// <exception cref="InvalidOperationException">A class that is written in C# does not override it.</exception>
    public virtual Tensor Result() => Py.Call<Tensor>("runtime.host.call_method", BuiltIn(), "result");

    /// <summary>Starts afresh, by setting its variables to zero.</summary>
    public virtual void ResetState() => Py.Call("peers.reset_metric", Materialized());

    /// <summary>Adds a variable, which starts at zero, to hold its state.</summary>
    /// <param name="name">What it holds.</param>
    /// <param name="shape">Its shape; a scalar by default.</param>
    /// <param name="dtype">Its type; float32 by default.</param>
    /// <returns>The new variable.</returns>
    protected Variable AddVariable(string name, Shape? shape = null, DType? dtype = null) =>
        Invoke<Variable>("add_variable", ("shape", shape ?? []), ("initializer", "zeros"), ("dtype", dtype), ("name", name));

    private protected override void Prepare()
    {
        if (!IsAttached && Literal is null)
        {
            Peer ??= new(this);
            Dictionary<string, Delegate> entries = new()
            {
                ["update"] = Peer.Entry(static (Metric metric, (Tensor True, Tensor Predicted, Tensor? Weight) batch) =>
                {
                    metric.UpdateState(batch.True, batch.Predicted, batch.Weight);
                    return true;
                }),
                ["reset"] = Peer.Entry(static (Metric metric, bool _) =>
                {
                    metric.ResetState();
                    return true;
                }),
                ["result"] = Peer.Entry(static (Metric metric, bool _) => metric.Result()),
            };
            CreatePeer(entries, new() { ["name"] = initialName });
        }
    }

    private Metric BuiltIn() =>
        GetType() == typeof(Metric) ? Materialized() : throw new InvalidOperationException($"{GetType().Name} must override UpdateState and Result.");

    /// <summary>A name becomes an object once it has state to keep.</summary>
    private Metric Materialized()
    {
        if (Literal is not null && !IsAttached)
        {
            Create(new("parts.metric_named", Literal));
        }

        return this;
    }
}
