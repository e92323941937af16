using System.Text.Json.Nodes;

namespace KerasCompat;

/// <summary>
/// A Keras layer. <see cref="Layers"/> makes the built-in ones. To write one, derive from this class and
/// override <see cref="Call"/>; the layers, metrics, variables, seed generators and optimizers in its fields become its parts.
/// </summary>
/// <example><code>
/// using var model = new Sequential(Layers.Input(3), new Gain());
/// Console.WriteLine(model.Predict(NDArray.Full((1, 3), 2f)));
///
/// sealed class Gain : Layer
/// {
///     private Variable? gain;
///
///     protected override void Build(Shape inputShape) => gain = AddWeight(inputShape[^1], "ones");
///
///     protected override Tensor Call(Tensor input, bool training) => input * gain!;
/// }
/// </code></example>
public partial class Layer : Handle
{
    /// <summary>Its name, which is unique within a model.</summary>
    public string Name => Get<string>("name");

    /// <summary>Whether training changes its weights. Setting it sets it for every layer inside; then compile the model again.</summary>
    public bool Trainable
    {
        get => Get<bool>("trainable");
        set => Py.Call("models.set_trainable", this, value);
    }

    /// <summary>Whether it has made its weights.</summary>
    public bool Built => Get<bool>("built");

    /// <summary>The dtype that it computes in.</summary>
    public DType ComputeDType => Get<DType>("compute_dtype");

    /// <summary>Whether it gives its output a mask: the input's, or the one from <see cref="ComputeMask"/>.</summary>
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
    /// <exception cref="InvalidOperationException">It has several inputs.</exception>
    public Tensor Input => Single(Py.Call<Tensor[]>("structures.end_of", this, "input"), "inputs", "Inputs of its model");

    /// <summary>Its symbolic output within a functional model.</summary>
    /// <exception cref="InvalidOperationException">It has several outputs.</exception>
    public Tensor Output => Single(Py.Call<Tensor[]>("structures.end_of", this, "output"), "outputs", "the results of ApplyAll");

    /// <summary>Calls the layer. The first call makes its weights.</summary>
    /// <param name="input">Values, or a symbolic tensor from <c>Layers.Input</c>.</param>
    /// <param name="training">Whether dropout and the like are active. Left out, it is what the enclosing call has, or else false.</param>
    /// <param name="mask">False at each step that is padding. It takes the place of the input's own <see cref="Tensor.Mask"/>.</param>
    /// <returns>The output, which is symbolic if the input is.</returns>
    /// <exception cref="ArgumentException">The input's shape or dtype does not suit the layer.</exception>
    /// <exception cref="InvalidOperationException">There are several results. Use <c>ApplyAll</c>.</exception>
    /// <example><code>
    /// Tensor y = Layers.Dense(2, activation: "relu").Apply(NDArray.Zeros((5, 3)));
    /// Console.WriteLine(y.Shape);
    /// </code></example>
    public Tensor Apply(Tensor input, bool? training = null, Tensor? mask = null) => Single(ApplyAll(input, training, mask));

    /// <summary>Calls a layer of several inputs.</summary>
    /// <param name="first">The first input.</param>
    /// <param name="second">The second input.</param>
    /// <param name="others">Any more.</param>
    /// <returns>The output.</returns>
    /// <exception cref="ArgumentException">The inputs do not suit the layer.</exception>
    /// <exception cref="InvalidOperationException">There are several results. Use <c>ApplyAll</c>.</exception>
    public Tensor Apply(Tensor first, Tensor second, params ReadOnlySpan<Tensor> others) => Apply([first, second, .. others]);

    /// <summary>Calls a layer of several inputs.</summary>
    /// <param name="inputs">The inputs: in order, or for a model also by name.</param>
    /// <param name="training">Whether dropout and the like are active. Left out, it is what the enclosing call has, or else false.</param>
    /// <returns>The output.</returns>
    /// <exception cref="ArgumentException">The inputs do not suit the layer.</exception>
    /// <exception cref="InvalidOperationException">There are several results. Use <c>ApplyAll</c>.</exception>
    public Tensor Apply(IReadOnlyList<Tensor> inputs, bool? training = null) => Single(ApplyAll(inputs, training));

    /// <inheritdoc cref="Apply(IReadOnlyList{Tensor}, bool?)"/>
    public Tensor Apply(IReadOnlyDictionary<string, Tensor> inputs, bool? training = null) => Single(ApplyAll(inputs, training));

    /// <summary>Calls a layer that may have several results.</summary>
    /// <param name="input">Values, or a symbolic tensor from <c>Layers.Input</c>.</param>
    /// <param name="training">Whether dropout and the like are active. Left out, it is what the enclosing call has, or else false.</param>
    /// <param name="mask">False at each step that is padding. It takes the place of the input's own <see cref="Tensor.Mask"/>.</param>
    /// <returns>All its results, in order.</returns>
    /// <exception cref="ArgumentException">The input's shape or dtype does not suit the layer.</exception>
    public Tensor[] ApplyAll(Tensor input, bool? training = null, Tensor? mask = null) =>
        Run([Arguments.Required(input)], ("training", training), ("mask", mask));

    /// <summary>Calls a layer of several inputs that may have several results.</summary>
    /// <param name="inputs">The inputs: in order, or for a model also by name.</param>
    /// <param name="training">Whether dropout and the like are active. Left out, it is what the enclosing call has, or else false.</param>
    /// <returns>All its results, in order.</returns>
    /// <exception cref="ArgumentException">The inputs do not suit the layer.</exception>
    public Tensor[] ApplyAll(IReadOnlyList<Tensor> inputs, bool? training = null) => Run([Arguments.Required(inputs)], ("training", training));

    /// <inheritdoc cref="ApplyAll(IReadOnlyList{Tensor}, bool?)"/>
    public Tensor[] ApplyAll(IReadOnlyDictionary<string, Tensor> inputs, bool? training = null) => Run([inputs.ToDictionary()], ("training", training));

    /// <summary>Makes the weights, if that has not happened.</summary>
    /// <param name="inputShapes">The shape of each input, with the batch axis.</param>
    /// <exception cref="ArgumentException">The shapes do not suit the layer.</exception>
    public void EnsureBuilt(params IReadOnlyList<Shape> inputShapes) => Py.Call("models.build", this, inputShapes);

    /// <summary>Reads its weights.</summary>
    /// <returns>A copy of each, in the order of <see cref="Weights"/>.</returns>
    public NDArray[] GetWeights() => Py.Call<NDArray[]>("models.get_weights", this);

    /// <summary>Copies values into its weights. If one does not fit, none changes.</summary>
    /// <param name="weights">An array for each weight, in the order of <see cref="GetWeights"/>.</param>
    /// <exception cref="ArgumentException">The count or a shape differs.</exception>
    /// <exception cref="InvalidOperationException">Waiting for another thread's prediction could deadlock.</exception>
    public void SetWeights(IReadOnlyList<NDArray> weights) => Py.Call("models.set_weights", this, Arguments.Required(weights));

    /// <summary>Counts its parameters.</summary>
    /// <returns>The number of values in its weights.</returns>
    /// <exception cref="ArgumentException">It is not built yet.</exception>
    public long CountParams() => Invoke<long>("count_params");

    /// <summary>The penalties that a loop of your own should add to its loss.</summary>
    /// <returns>Its regularization losses, and those that its last call added.</returns>
    public IReadOnlyList<Tensor> GetLosses() => Get<Tensor[]>("losses");

    /// <summary>Lists its metrics.</summary>
    /// <returns>Its own and those of its parts.</returns>
    public IReadOnlyList<Metric> GetMetrics() => Get<Metric[]>("metrics");

    /// <summary>
    /// Its settings. A layer that is written in C# adds its own to the base's, and receives them
    /// again in the factory that it has in <see cref="CustomObjects"/>.
    /// </summary>
    /// <returns>A new object, with Keras's names as keys.</returns>
    public virtual JsonObject GetConfig() => Py.Call<JsonObject>("peers.base_config", this);

    /// <summary>Compares by identity.</summary>
    /// <param name="obj">Any object.</param>
    /// <returns>Whether it is a handle to the same layer.</returns>
    public override bool Equals(object? obj) => SharesObjectWith(obj);

    /// <inheritdoc/>
    public override int GetHashCode() => IdentityHash;

    private protected T Single<T>(IReadOnlyList<T> values, string what = "results", string instead = "ApplyAll") =>
        values.Count == 1 ? values[0] : throw new InvalidOperationException($"{Name} has {values.Count} {what}, not one. Use {instead}.");

    private protected Tensor[] Run(object?[] inputs, params (string Name, object? Value)[] named) =>
        Py.CallNamed<Tensor[]>("models.apply", [this, .. inputs], named);
}
