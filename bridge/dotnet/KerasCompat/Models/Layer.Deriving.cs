namespace KerasCompat;

// What a layer that is written in C# calls and overrides.
public partial class Layer
{
    private readonly Dictionary<string, object?>? initialSettings;

    /// <summary>For a layer that is written in C#.</summary>
    /// <param name="name">Its name. Left out, it is made from the class's.</param>
    /// <param name="dtype">Its precision. Left out, it is the global policy.</param>
    protected Layer(string? name = null, DTypePolicy? dtype = null) => initialSettings = new() { ["name"] = name, ["dtype"] = dtype };

    private protected Layer(Dictionary<string, object?> settings) => initialSettings = settings;

    private protected virtual string PeerKind => "layer";

    /// <summary>
    /// The mask of its output. Override it to make a mask, to change one, or to drop one by returning null. To pass
    /// the input's mask on, setting <see cref="SupportsMasking"/> is enough.
    /// </summary>
    /// <param name="input">What the layer is called on.</param>
    /// <param name="mask">The input's mask, if it has one.</param>
    /// <returns>False at each step that is padding, or null for no mask.</returns>
    /// <example><code>
    /// Console.WriteLine(new HideNegatives().Apply(NDArray.From([1f, -1f], 1, 2, 1)).Mask);
    ///
    /// sealed class HideNegatives : Layer
    /// {
    ///     public override Tensor? ComputeMask(Tensor input, Tensor? mask) => Ops.All(input >= 0, axis: -1);
    ///
    ///     protected override Tensor Call(Tensor input, bool training) => input;
    /// }
    /// </code></example>
    public virtual Tensor? ComputeMask(Tensor input, Tensor? mask) => Py.Call<Tensor?>("layer_peers.base_mask", this, Arguments.Required(input), mask);

    /// <summary>
    /// The shape of its output. A layer that is written in C# is built and traced to find it, so override this
    /// only where a trace leaves a length unknown, or where <see cref="Call"/> needs values.
    /// </summary>
    /// <param name="inputShape">The input's shape, with the batch axis.</param>
    /// <returns>The output's shape, with the batch axis.</returns>
    /// <exception cref="ArgumentException">The shape does not suit the layer.</exception>
    /// <exception cref="InvalidOperationException">There are several outputs.</exception>
    public virtual Shape ComputeOutputShape(Shape inputShape) =>
        Single(Py.Call<Shape[]>("layer_peers.base_shapes", this, Arguments.Required(inputShape)), "outputs", "ApplyAll on an Input");

    /// <summary>Makes the weights and inner layers. It runs once, before the first call.</summary>
    /// <param name="inputShape">The input's shape, with the batch axis.</param>
    protected virtual void Build(Shape inputShape)
    {
    }

    /// <summary><see cref="Build"/> for a layer of several inputs.</summary>
    /// <param name="inputShapes">The shape of each input, with the batch axis.</param>
    protected virtual void BuildAll(IReadOnlyList<Shape> inputShapes) => Build(inputShapes[0]);

    /// <summary>Computes the output. In <c>Fit</c> and <c>Predict</c> it runs once, on placeholders.</summary>
    /// <param name="input">The input. Its <see cref="Tensor.Mask"/> is the mask that the layer was given.</param>
    /// <param name="training">Whether dropout and the like should be active. Inner layers learn it by themselves.</param>
    /// <returns>The output.</returns>
    /// <exception cref="InvalidOperationException">Neither this nor <see cref="CallAll"/> is overridden.</exception>
    protected virtual Tensor Call(Tensor input, bool training) =>
        throw new InvalidOperationException($"{GetType().Name} must override Call or CallAll.");

    /// <summary><see cref="Call"/> for a layer of several inputs or outputs.</summary>
    /// <param name="inputs">The inputs, each with its <see cref="Tensor.Mask"/>.</param>
    /// <param name="training">Whether dropout and the like should be active.</param>
    /// <returns>The outputs.</returns>
    protected virtual IReadOnlyList<Tensor> CallAll(IReadOnlyList<Tensor> inputs, bool training) =>
        [Call(Single(inputs, "inputs", "CallAll, in place of Call"), training)];

    /// <summary><see cref="ComputeMask"/> for a layer of several inputs or outputs.</summary>
    /// <param name="inputs">What the layer is called on.</param>
    /// <param name="masks">The mask of each input, or null where it has none.</param>
    /// <returns>The mask of each output, or null where it has none.</returns>
    protected virtual IReadOnlyList<Tensor?> ComputeMaskAll(IReadOnlyList<Tensor> inputs, IReadOnlyList<Tensor?> masks) => [ComputeMask(inputs[0], masks[0])];

    /// <summary><see cref="ComputeOutputShape"/> for a layer of several inputs or outputs.</summary>
    /// <param name="inputShapes">The shape of each input, with the batch axis.</param>
    /// <returns>The shape of each output, with the batch axis.</returns>
    protected virtual IReadOnlyList<Shape> ComputeOutputShapeAll(IReadOnlyList<Shape> inputShapes) => [ComputeOutputShape(inputShapes[0])];

    /// <summary>Adds a weight, in the constructor or in <see cref="Build"/>.</summary>
    /// <param name="shape">Its shape, with every length known.</param>
    /// <param name="initializer">How it starts. Left out, it is Glorot's uniform for floats, and zeros otherwise.</param>
    /// <param name="trainable">Whether training changes it.</param>
    /// <param name="regularizer">A penalty on it, which is added to the loss.</param>
    /// <param name="constraint">A limit that is applied after each update.</param>
    /// <param name="dtype">Its type. Left out, it follows the layer's policy.</param>
    /// <param name="name">Its name within the layer.</param>
    /// <returns>The weight.</returns>
    /// <exception cref="ArgumentException">The layer is built already, or a length is unknown.</exception>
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
    /// <param name="loss">A scalar.</param>
    protected void AddLoss(Tensor loss) => Invoke<Nothing>("add_loss", ("loss", Arguments.Required(loss)));

    private protected override void Prepare()
    {
        if (!IsAttached)
        {
            Peer ??= new(this);
            Create(new("peers.make_peer", PeerKind, GetType().Name, Peer.Number, Entries(Peer), initialSettings));
        }

        // Each time, since a constructor may set more fields after its first use of the layer.
        if (Peer?.NewParts() is { Count: > 0 } parts)
        {
            Py.Apply("entries.track", this, parts).Dispose();
        }
    }

    /// <summary>What the Python side calls.</summary>
    private protected virtual Dictionary<string, Delegate> Entries(Peer peer)
    {
        Dictionary<string, Delegate> entries = new()
        {
            ["build"] = peer.Entry(static (Layer layer, Shape[] shapes) =>
            {
                layer.BuildAll(shapes);
                return layer.Peer!.NewParts();
            }),
            ["parts"] = peer.Entry(static (Layer layer, bool _) =>
                Fields.All(layer, static part => part is Layer or Metric or Variable or SeedGenerator or Optimizer && !part.IsDisposed)),
            ["call"] = peer.Entry(static (Layer layer, (Tensor[] Inputs, bool Training) call) => layer.CallAll(call.Inputs, call.Training)),
            ["config"] = peer.Entry(static (Layer layer, bool _) => layer.GetConfig()),
        };
        if (Overrides.Any(this, nameof(ComputeMask), nameof(ComputeMaskAll)))
        {
            entries["compute_mask"] = peer.Entry(static (Layer layer, (Tensor[] Inputs, Tensor?[] Masks) call) => layer.ComputeMaskAll(call.Inputs, call.Masks));
        }

        if (Overrides.Any(this, nameof(ComputeOutputShape), nameof(ComputeOutputShapeAll)))
        {
            entries["output_shapes"] = peer.Entry(static (Layer layer, Shape[] shapes) => layer.ComputeOutputShapeAll(shapes));
        }

        return entries;
    }
}
