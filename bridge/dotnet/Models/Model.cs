using System.Reflection;

namespace KerasCompat;

/// <summary>
/// A Keras model: made from inputs and outputs, as a <see cref="Sequential"/>, or by deriving from this
/// class and overriding <see cref="Layer.Call"/>. Any thread may use it. While one thread fits it, the
/// others can predict, and are refused whatever would disturb the fit.
/// </summary>
public partial class Model : Layer
{
    /// <summary>A functional model.</summary>
    public Model(Tensor input, Tensor output, string? name = null)
        : this(new Made("models.functional", Arguments.Required(input), Arguments.Required(output), name))
    {
    }

    /// <summary>A functional model of several inputs.</summary>
    public Model(IReadOnlyList<Tensor> inputs, Tensor output, string? name = null)
        : this(inputs, [Arguments.Required(output)], name)
    {
    }

    /// <summary>A functional model of several outputs.</summary>
    public Model(Tensor input, IReadOnlyList<Tensor> outputs, string? name = null)
        : this([Arguments.Required(input)], outputs, name)
    {
    }

    /// <summary>A functional model of several inputs and outputs. Each has the name of the layer that gives it.</summary>
    public Model(IReadOnlyList<Tensor> inputs, IReadOnlyList<Tensor> outputs, string? name = null)
        : this(new Made("models.functional", Arguments.Required(inputs), Arguments.Required(outputs), name))
    {
    }

    /// <summary>For a model that is written in C#.</summary>
    protected Model(string? name = null, DTypePolicy? dtype = null)
        : base(name, dtype)
    {
    }

    private protected Model(Made recipe)
    {
        Adopt(recipe);
        if (HasOwnTrainStep)
        {
            Peer = new(this);
            Py.Call("peers.connect", this, Peer.Number, Entries(Peer));
        }
    }

    /// <summary>The symbolic inputs of a functional or sequential model.</summary>
    public IReadOnlyList<Tensor> Inputs => Get<Tensor[]>("inputs");

    /// <summary>The symbolic outputs of a functional or sequential model.</summary>
    public IReadOnlyList<Tensor> Outputs => Get<Tensor[]>("outputs");

    /// <summary>Set it, from a callback or another thread, to end the fit after the current batch.</summary>
    public bool StopTraining
    {
        get => Py.Call<bool>("host.get", this, "stop_training", false);
        set => Set("stop_training", value);
    }

    private protected override string PeerKind => "model";

    private bool HasOwnTrainStep =>
        GetType().GetMethod(nameof(TrainStep), BindingFlags.Instance | BindingFlags.NonPublic, [typeof(Batch)])!.DeclaringType != typeof(Model);

    /// <summary>Opens a <c>.keras</c> or <c>.h5</c> file, a JSON architecture or a SavedModel folder, told apart by content.</summary>
    /// <param name="path">The file or folder.</param>
    /// <param name="customObjects">The parts of the model that are written in C#.</param>
    /// <param name="compile">Whether to restore the optimizer, loss and metrics, so that training can go on.</param>
    /// <param name="safeMode">False lets the file run code of its own, such as a Python Lambda's.</param>
    /// <param name="weights">The weights file that goes with a JSON architecture.</param>
    /// <param name="maxBytes">The most that an archive may unpack to.</param>
    public static Model Load(
        string path, CustomObjects? customObjects = null, bool? compile = null, bool? safeMode = null, string? weights = null, long? maxBytes = null) =>
        Py.CallUnrecorded<Model>(
            "kc.load_model",
            [Arguments.Required(path)],
            ("custom_objects", customObjects),
            ("compile", compile),
            ("safe_mode", safeMode),
            ("weights", weights),
            ("max_bytes", maxBytes));

    /// <summary>Its layers, in order.</summary>
    public IReadOnlyList<Layer> GetLayers() => Get<Layer[]>("layers");

    /// <summary>The layer of this name.</summary>
    public Layer GetLayer(string name) => Invoke<Layer>("get_layer", ("name", Arguments.Required(name)));

    /// <summary>The layer at this position.</summary>
    public Layer GetLayer(int index) => Invoke<Layer>("get_layer", ("index", index));

    /// <summary>The optimizer that it was compiled with.</summary>
    public Optimizer GetOptimizer() =>
        Py.Call<Optimizer?>("host.get", this, "optimizer", null) ?? throw new InvalidOperationException($"{Name} has no optimizer. Call Compile first.");

    /// <summary>Writes a table of its layers to <see cref="KerasRuntime.Output"/>, and returns it.</summary>
    public string Summary(bool? expandNested = null, bool? showTrainable = null)
    {
        string table = Py.CallNamed<string>("models.summary", [this], [("expand_nested", expandNested), ("show_trainable", showTrainable)]);
        KerasRuntime.Output.WriteLine(table);
        return table;
    }

    /// <summary>The architecture, without weights, as JSON.</summary>
    public string ToJson() => Invoke<string>("to_json");

    /// <summary>A model of the same architecture, with fresh weights.</summary>
    public Model Clone(CustomObjects? customObjects = null) => Py.Call<Model>("models.clone", this, customObjects);

    /// <summary>Writes the architecture, weights and optimizer state to a <c>.keras</c> file. If it fails, an earlier file stays as it was.</summary>
    public void Save(string path) => Exclusively<Nothing>("save", ("filepath", Arguments.Required(path)));

    /// <summary>Writes the weights to a <c>.weights.h5</c> file.</summary>
    public void SaveWeights(string path) => Exclusively<Nothing>("save_weights", ("filepath", Arguments.Required(path)));

    /// <summary>Reads weights that were saved from a model of the same architecture.</summary>
    public void LoadWeights(string path, bool? skipMismatch = null) =>
        Exclusively<Nothing>("load_weights", ("filepath", Arguments.Required(path)), ("skip_mismatch", skipMismatch));

    /// <summary>Writes the model for serving: a SavedModel folder, or with <c>format: "onnx"</c> an ONNX file.</summary>
    public void Export(string path, string? format = null) => Exclusively<Nothing>("export", ("filepath", Arguments.Required(path)), ("format", format));

    /// <summary>One step of <c>Fit</c>, which returns the values to log. Override it to train in another way. It runs once, on placeholders.</summary>
    protected virtual IReadOnlyDictionary<string, Tensor> TrainStep(Batch batch) =>
        Py.Call<Dictionary<string, Tensor>>("peers.default_train_step", this, Arguments.Required(batch));

    /// <summary>The compiled loss of these predictions, with the layers' own losses added.</summary>
    protected Tensor ComputeLoss(Batch batch, params IReadOnlyList<Tensor> predictions) => Py.Call<Tensor>("peers.compute_loss", this, batch, predictions);

    /// <summary>Updates the tracked loss and the compiled metrics, and returns their values for <see cref="TrainStep"/>.</summary>
    protected IReadOnlyDictionary<string, Tensor> ComputeMetrics(Batch batch, Tensor loss, params IReadOnlyList<Tensor> predictions) =>
        Py.Call<Dictionary<string, Tensor>>("peers.compute_metrics", this, batch, loss, predictions);

    private protected override Dictionary<string, Delegate> Entries(Peer peer)
    {
        Dictionary<string, Delegate> entries = base.Entries(peer);
        if (HasOwnTrainStep)
        {
            entries["train_step"] = peer.Entry(static (Model model, Batch batch) => model.TrainStep(batch).ToDictionary());
        }

        return entries;
    }

    private T Exclusively<T>(string method, params (string Name, object? Value)[] named) => Py.CallUnrecorded<T>("models.exclusively", [this, method], named);
}

/// <summary>A plain stack of layers.</summary>
public class Sequential : Model
{
    /// <summary>A stack that makes its weights on first use.</summary>
    public Sequential(params IEnumerable<Layer> layers)
        : base(new Made("models.sequential", layers.ToArray(), null))
    {
    }

    /// <summary>A stack that starts from <c>Layers.Input</c>, and so has its weights at once.</summary>
    public Sequential(Tensor input, params IEnumerable<Layer> layers)
        : base(new Made("models.sequential", (object[])[Arguments.Required(input), .. layers], null))
    {
    }

    /// <summary>An empty stack with a name.</summary>
    public Sequential(string name)
        : base(new Made("models.sequential", Array.Empty<Layer>(), name))
    {
    }

    /// <summary>Puts a layer on top.</summary>
    public void Add(Layer layer) => Py.Call("models.exclusively", this, "add", Arguments.Required(layer));

    /// <summary>Starts an empty stack from <c>Layers.Input</c>.</summary>
    public void Add(Tensor input) => Py.Call("models.exclusively", this, "add", Arguments.Required(input));

    /// <summary>Takes the top layer off.</summary>
    public Layer Pop() => Py.Call<Layer>("models.exclusively", this, "pop");
}

/// <summary>The data of one training step.</summary>
public sealed class Batch : Handle
{
    private Batch()
    {
    }

    /// <summary>The inputs.</summary>
    public IReadOnlyList<Tensor> X => Get<Tensor[]>("x");

    /// <summary>The targets, which are none if <c>Fit</c> had none.</summary>
    public IReadOnlyList<Tensor> Y => Get<Tensor[]?>("y") ?? [];

    /// <summary>The sample weights, which are none if <c>Fit</c> had none.</summary>
    public IReadOnlyList<Tensor> SampleWeight => Get<Tensor[]?>("sample_weight") ?? [];
}
