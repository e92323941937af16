namespace KerasCompat;

/// <summary>
/// A Keras model: made from inputs and outputs, as a <see cref="Sequential"/>, or by deriving from this
/// class and overriding <see cref="Layer.Call"/>. Any thread may use it. While one thread fits it, the
/// others can predict, and are refused whatever would disturb the fit.
/// </summary>
/// <example><code>
/// Tensor input = Layers.Input(4);
/// using var model = new Model(input, Layers.Dense(1).Apply(Layers.Dense(8, activation: "relu").Apply(input)));
/// model.Summary();
/// </code></example>
public partial class Model : Layer
{
    /// <summary>A functional model.</summary>
    /// <param name="input">Its input, from <c>Layers.Input</c>.</param>
    /// <param name="output">What layers compute from the input.</param>
    /// <param name="name">The model's name.</param>
    /// <exception cref="ArgumentException">An output needs an input that is not given, or two layers have one name.</exception>
    public Model(Tensor input, Tensor output, string? name = null)
        : this(new Made("models.functional", Arguments.Required(input), Arguments.Required(output), name))
    {
    }

    /// <summary>A functional model of several inputs.</summary>
    /// <param name="inputs">Its inputs, each from <c>Layers.Input</c>.</param>
    /// <param name="output">What layers compute from the inputs.</param>
    /// <param name="name">The model's name.</param>
    /// <exception cref="ArgumentException">An output needs an input that is not given, or two layers have one name.</exception>
    public Model(IReadOnlyList<Tensor> inputs, Tensor output, string? name = null)
        : this(inputs, [Arguments.Required(output)], name)
    {
    }

    /// <summary>A functional model of several outputs.</summary>
    /// <param name="input">Its input, from <c>Layers.Input</c>.</param>
    /// <param name="outputs">What layers compute from the input, in order.</param>
    /// <param name="name">The model's name.</param>
    /// <exception cref="ArgumentException">An output needs an input that is not given, or two layers have one name.</exception>
    public Model(Tensor input, IReadOnlyList<Tensor> outputs, string? name = null)
        : this([Arguments.Required(input)], outputs, name)
    {
    }

    /// <summary>A functional model of several inputs and outputs. Each has the name of the layer that gives it.</summary>
    /// <param name="inputs">Its inputs, each from <c>Layers.Input</c>.</param>
    /// <param name="outputs">What layers compute from the inputs, in order.</param>
    /// <param name="name">The model's name.</param>
    /// <exception cref="ArgumentException">An output needs an input that is not given, or two layers have one name.</exception>
    public Model(IReadOnlyList<Tensor> inputs, IReadOnlyList<Tensor> outputs, string? name = null)
        : this(new Made("models.functional", Arguments.Required(inputs), Arguments.Required(outputs), name))
    {
    }

    /// <summary>A functional model whose outputs have these names, in losses, logs, predictions and exports.</summary>
    /// <param name="inputs">Its inputs, each from <c>Layers.Input</c>.</param>
    /// <param name="outputs">What layers compute from the inputs, by name.</param>
    /// <param name="name">The model's name.</param>
    /// <exception cref="ArgumentException">An output needs an input that is not given, or two layers have one name.</exception>
    public Model(IReadOnlyList<Tensor> inputs, IReadOnlyDictionary<string, Tensor> outputs, string? name = null)
        : this(new Made("models.functional", Arguments.Required(inputs), Arguments.Required(outputs).ToDictionary(), name))
    {
    }

    /// <summary>A functional model of one input, whose outputs have these names.</summary>
    /// <param name="input">Its input, from <c>Layers.Input</c>.</param>
    /// <param name="outputs">What layers compute from the input, by name.</param>
    /// <param name="name">The model's name.</param>
    /// <exception cref="ArgumentException">An output needs an input that is not given, or two layers have one name.</exception>
    public Model(Tensor input, IReadOnlyDictionary<string, Tensor> outputs, string? name = null)
        : this([Arguments.Required(input)], outputs, name)
    {
    }

    /// <summary>For a model that is written in C#.</summary>
    /// <param name="name">Its name. Left out, it is made from the class's.</param>
    /// <param name="dtype">Its precision. Left out, it is the global policy.</param>
    protected Model(string? name = null, DTypePolicy? dtype = null)
        : base(name, dtype)
    {
    }

    private protected Model(Made recipe)
    {
        Create(recipe);
        if (Overrides.Any(this, nameof(TrainStep), nameof(TestStep), nameof(PredictStep), nameof(ComputeLoss)))
        {
            Peer = new(this);
            Py.Call("peers.derive", this, GetType().Name, Peer.Number, Entries(Peer));
        }
    }

    /// <summary>The symbolic inputs of a functional or sequential model.</summary>
    public IReadOnlyList<Tensor> Inputs => Get<Tensor[]>("inputs");

    /// <summary>The symbolic outputs of a functional or sequential model.</summary>
    public IReadOnlyList<Tensor> Outputs => Get<Tensor[]>("outputs");

    /// <summary>
    /// The name of each output, in losses, logs, predictions and exports. A model that overrides <see cref="Layer.CallAll"/> sets
    /// them in its constructor, and has none until then.
    /// </summary>
    /// <exception cref="ArgumentException">It is set on a functional model, or a name is empty or repeated.</exception>
    public IReadOnlyList<string> OutputNames
    {
        get => Py.Call<string[]?>("structures.output_names", this) ?? [];
        protected set => Py.Call("structures.name_outputs", this, Arguments.Required(value));
    }

    /// <summary>Set it, from a callback or another thread, to end the fit after the current batch.</summary>
    public bool StopTraining
    {
        get => Py.Call<bool>("runtime.host.get", this, "stop_training", false);
        set => Set("stop_training", value);
    }

    private protected override string PeerKind => "model";

    /// <summary>Lists its layers.</summary>
    /// <returns>Its own layers, in order. A nested model is one of them.</returns>
    public IReadOnlyList<Layer> GetLayers() => Get<Layer[]>("layers");

    /// <summary>Finds a layer by name.</summary>
    /// <param name="name">The layer's name.</param>
    /// <returns>The layer.</returns>
    /// <exception cref="ArgumentException">It has no such layer.</exception>
    public Layer GetLayer(string name) => Invoke<Layer>("get_layer", ("name", Arguments.Required(name)));

    /// <summary>Finds a layer by position.</summary>
    /// <param name="index">The position in <see cref="GetLayers"/>.</param>
    /// <returns>The layer.</returns>
    /// <exception cref="ArgumentException">It has fewer layers.</exception>
    public Layer GetLayer(int index) => Invoke<Layer>("get_layer", ("index", index));

    /// <summary>Finds its optimizer.</summary>
    /// <returns>The optimizer that it was compiled with.</returns>
    /// <exception cref="InvalidOperationException">It is not compiled.</exception>
    public Optimizer GetOptimizer() =>
        Py.Call<Optimizer?>("runtime.host.get", this, "optimizer", null) ?? throw new InvalidOperationException($"{Name} has no optimizer. Call Compile first.");

    /// <summary>Writes a table of its layers to <see cref="KerasRuntime.Output"/>.</summary>
    /// <param name="expandNested">Whether the layers of nested models are listed too.</param>
    /// <param name="showTrainable">Whether a column tells which layers train.</param>
    /// <returns>The table.</returns>
    public string Summary(bool? expandNested = null, bool? showTrainable = null)
    {
        string table = Py.CallNamed<string>("models.summary", [this], [("expand_nested", expandNested), ("show_trainable", showTrainable)]);
        KerasRuntime.Output.WriteLine(table);
        return table;
    }

    /// <summary>Describes the architecture, without weights.</summary>
    /// <returns>JSON that <c>Model.Load</c> opens.</returns>
    public string ToJson() => Invoke<string>("to_json");

    /// <summary>Copies the architecture.</summary>
    /// <param name="customObjects">A factory for each class in it that is written in C#.</param>
    /// <returns>A model with fresh weights, which is not compiled.</returns>
    /// <exception cref="ArgumentException">A factory is missing.</exception>
    public Model Clone(CustomObjects? customObjects = null) => Py.Call<Model>("models.clone", this, customObjects);

    private T Exclusively<T>(string method, params (string Name, object? Value)[] named) => Py.CallUnrecorded<T>("models.exclusively", [this, method], named);
}
