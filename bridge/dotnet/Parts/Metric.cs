namespace KerasCompat;

/// <summary>
/// A metric: a name such as <c>"accuracy"</c>, one of <see cref="Metrics"/>, a delegate, or a class that
/// derives from this one and overrides <see cref="UpdateState(Tensor, Tensor, Tensor?)"/> and <see cref="Result"/>.
/// </summary>
public class Metric : Configurable
{
    private readonly string? initialName;

    /// <summary>For a metric that is written in C#.</summary>
    protected Metric(string? name = null) => initialName = name;

    private Metric(object literal)
        : base(literal)
    {
    }

    /// <summary>Its name in logs and histories.</summary>
    public string Name => Literal as string ?? Get<string>("name");

    private protected override string Family => "metrics";

    /// <summary>The metric of this name. <c>Compile</c> picks the kind of <c>"accuracy"</c> that fits the loss.</summary>
    public static implicit operator Metric(string name) => new(literal: Arguments.Required(name));

    /// <summary>The mean of a delegate from (targets, predictions) to a value for each sample.</summary>
    public static Metric From(Func<Tensor, Tensor, Tensor> function, string? name = null) =>
        Py.Call<Metric>("parts.metric_from", Arguments.Required(function), name ?? HostFunction.NameOf(function));

    /// <summary>Takes in a batch.</summary>
    public virtual void UpdateState(Tensor yTrue, Tensor yPred, Tensor? sampleWeight = null) =>
        Py.CallNamed<Nothing>("parts.update_metric", [BuiltIn(), Arguments.Required(yTrue), Arguments.Required(yPred)], [("sample_weight", sampleWeight)]);

    /// <summary>Takes in values, for Mean and Sum.</summary>
    public void UpdateState(Tensor values) => Py.Call("parts.update_metric", BuiltIn(), Arguments.Required(values));

    /// <summary>The value over all batches so far.</summary>
    public virtual Tensor Result() => Py.Call<Tensor>("host.call_method", BuiltIn(), "result");

    /// <summary>Starts afresh, by setting its variables to zero.</summary>
    public virtual void ResetState() => Py.Call("peers.reset_metric", Materialized());

    /// <summary>Adds a variable, which starts at zero, to hold its state.</summary>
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
                ["config"] = Peer.Entry(static (Metric metric, bool _) => metric.GetConfig()),
            };
            Adopt(new("peers.make_peer", "metric", GetType().Name, Peer.Number, entries, initialName, null));
        }
    }

    private Metric BuiltIn() =>
        GetType() == typeof(Metric) ? Materialized() : throw new InvalidOperationException($"{GetType().Name} must override UpdateState and Result.");

    /// <summary>A name becomes an object once it has state to keep.</summary>
    private Metric Materialized()
    {
        if (Literal is not null && !IsAttached)
        {
            Adopt(new("parts.metric_named", Literal));
        }

        return this;
    }
}
