using System.Text.Json.Nodes;

namespace KerasCompat;

/// <summary>
/// A Keras layer. <see cref="Layers"/> makes the built-in ones. To write one, derive from this class and
/// override <see cref="Call"/>; the layers and metrics in its fields become its parts.
/// </summary>
public class Layer : Handle
{
    private readonly string? initialName;
    private readonly DTypePolicy? initialPolicy;

    /// <summary>For a layer that is written in C#.</summary>
    protected Layer(string? name = null, DTypePolicy? dtype = null) => (initialName, initialPolicy) = (name, dtype);

    /// <summary>Its name, which is unique within a model.</summary>
    public string Name => Get<string>("name");

    /// <summary>Whether training changes its weights and those of its parts. Compile the model again after setting it.</summary>
    public bool Trainable
    {
        get => Get<bool>("trainable");
        set => Set("trainable", value);
    }

    /// <summary>Whether it has made its weights.</summary>
    public bool Built => Get<bool>("built");

    /// <summary>The dtype that it computes in.</summary>
    public DType ComputeDType => Get<DType>("compute_dtype");

    /// <summary>Whether the input's mask is passed on to the output.</summary>
    public bool SupportsMasking
    {
        get => Get<bool>("supports_masking");
        protected set => Set("supports_masking", value);
    }

    /// <summary>All its variables, the trainable ones first within each layer.</summary>
    public IReadOnlyList<Variable> Weights => Get<Variable[]>("weights");

    /// <summary>The variables that training changes.</summary>
    public IReadOnlyList<Variable> TrainableWeights => Get<Variable[]>("trainable_weights");

    /// <summary>The variables that training leaves alone.</summary>
    public IReadOnlyList<Variable> NonTrainableWeights => Get<Variable[]>("non_trainable_weights");

    /// <summary>Its symbolic input within a functional model.</summary>
    public Tensor Input => Single(Get<Tensor[]>("input"), "inputs", "Inputs of its model");

    /// <summary>Its symbolic output within a functional model.</summary>
    public Tensor Output => Single(Get<Tensor[]>("output"), "outputs", "the results of ApplyAll");

    private protected virtual string PeerKind => "layer";

    /// <summary>Calls the layer. It throws if there are several results.</summary>
    public Tensor Apply(Tensor input, bool? training = null, Tensor? mask = null) => Single(ApplyAll(input, training, mask));

    /// <summary>Calls a layer of several inputs.</summary>
    public Tensor Apply(Tensor first, Tensor second, params ReadOnlySpan<Tensor> others) => Apply([first, second, .. others]);

    /// <summary>Calls a layer of several inputs.</summary>
    public Tensor Apply(IReadOnlyList<Tensor> inputs, bool? training = null) => Single(ApplyAll(inputs, training));

    /// <summary>Calls a layer or model whose inputs have names.</summary>
    public Tensor Apply(IReadOnlyDictionary<string, Tensor> inputs, bool? training = null) => Single(ApplyAll(inputs, training));

    /// <summary>Calls the layer, and returns all its results.</summary>
    public Tensor[] ApplyAll(Tensor input, bool? training = null, Tensor? mask = null) =>
        Run([Arguments.Required(input)], ("training", training), ("mask", mask));

    /// <inheritdoc cref="ApplyAll(Tensor, bool?, Tensor?)"/>
    public Tensor[] ApplyAll(IReadOnlyList<Tensor> inputs, bool? training = null) => Run([Arguments.Required(inputs)], ("training", training));

    /// <inheritdoc cref="ApplyAll(Tensor, bool?, Tensor?)"/>
    public Tensor[] ApplyAll(IReadOnlyDictionary<string, Tensor> inputs, bool? training = null) => Run([inputs.ToDictionary()], ("training", training));

    /// <summary>Makes the weights, if that has not happened, for inputs of these shapes. They include the batch axis.</summary>
    public void EnsureBuilt(params IReadOnlyList<Shape> inputShapes) => Py.Call("models.build", this, inputShapes);

    /// <summary>Copies of its weights.</summary>
    public NDArray[] GetWeights() => Invoke<NDArray[]>("get_weights");

    /// <summary>Copies values into its weights, in the order of <see cref="GetWeights"/>. If one does not fit, none changes.</summary>
    public void SetWeights(IReadOnlyList<NDArray> weights) => Py.Call("models.set_weights", this, Arguments.Required(weights));

    /// <summary>The number of values in its weights.</summary>
    public long CountParams() => Invoke<long>("count_params");

    /// <summary>Its regularization losses, and those that its last call added.</summary>
    public IReadOnlyList<Tensor> GetLosses() => Get<Tensor[]>("losses");

    /// <summary>Its metrics.</summary>
    public IReadOnlyList<Metric> GetMetrics() => Get<Metric[]>("metrics");

    /// <summary>
    /// Its settings. A layer that is written in C# adds its own to the base's, and receives them
    /// again in the factory that it has in <see cref="CustomObjects"/>.
    /// </summary>
    public virtual JsonObject GetConfig() => Py.Call<JsonObject>("peers.base_config", this);

    /// <summary>Whether the other is a handle to the same layer.</summary>
    public override bool Equals(object? obj) => SharesObjectWith(obj);

    /// <inheritdoc/>
    public override int GetHashCode() => IdentityHash;

    /// <summary>Makes the weights, once the input's shape is known.</summary>
    protected virtual void Build(Shape inputShape)
    {
    }

    /// <summary>Makes the weights of a layer of several inputs.</summary>
    protected virtual void BuildAll(IReadOnlyList<Shape> inputShapes) => Build(inputShapes[0]);

    /// <summary>Computes the output. In <c>Fit</c> and <c>Predict</c> it runs once, on placeholders.</summary>
    protected virtual Tensor Call(Tensor input, bool training) =>
        throw new InvalidOperationException($"{GetType().Name} must override Call or CallAll.");

    /// <summary>Computes the outputs of a layer of several inputs or outputs.</summary>
    protected virtual IReadOnlyList<Tensor> CallAll(IReadOnlyList<Tensor> inputs, bool training) =>
        [Call(Single(inputs, "inputs", "CallAll, in place of Call"), training)];

    /// <summary>Adds a weight, in the constructor or in <see cref="Build"/>.</summary>
    protected Variable AddWeight(
        Shape shape,
        Initializer? initializer = null,
        bool trainable = true,
        Regularizer? regularizer = null,
        Constraint? constraint = null,
        DType? dtype = null,
        string? name = null) =>
        Invoke<Variable>(
            "add_weight",
            ("shape", Arguments.Required(shape)),
            ("initializer", initializer),
            ("trainable", trainable),
            ("regularizer", regularizer),
            ("constraint", constraint),
            ("dtype", dtype),
            ("name", name));

    /// <summary>Adds a term to the model's loss, from within <see cref="Call"/>.</summary>
    protected void AddLoss(Tensor loss) => Invoke<Nothing>("add_loss", ("loss", Arguments.Required(loss)));

    private protected T Single<T>(IReadOnlyList<T> values, string what = "results", string instead = "ApplyAll") =>
        values.Count == 1 ? values[0] : throw new InvalidOperationException($"{Name} has {values.Count} {what}, not one. Use {instead}.");

    private protected Tensor[] Run(object?[] inputs, params (string Name, object? Value)[] named) =>
        Py.CallNamed<Tensor[]>("models.apply", [this, .. inputs], named);

    private protected override void Prepare()
    {
        if (!IsAttached)
        {
            Peer ??= new(this);
            Adopt(new("peers.make_peer", PeerKind, GetType().Name, Peer.Number, Entries(Peer), initialName, initialPolicy));
        }

        // Each time, since a constructor may set more fields after its first use of the layer.
        if (Peer?.NewParts() is { Count: > 0 } parts)
        {
            Py.Apply("peers.track", this, parts).Dispose();
        }
    }

    /// <summary>What the Python side calls.</summary>
    private protected virtual Dictionary<string, Delegate> Entries(Peer peer) => new()
    {
        ["build"] = peer.Entry(static (Layer layer, Shape[] shapes) =>
        {
            layer.BuildAll(shapes);
            return layer.Peer!.NewParts();
        }),
        ["call"] = peer.Entry(static (Layer layer, (Tensor[] Inputs, bool Training) call) => layer.CallAll(call.Inputs, call.Training)),
        ["config"] = peer.Entry(static (Layer layer, bool _) => layer.GetConfig()),
    };
}
