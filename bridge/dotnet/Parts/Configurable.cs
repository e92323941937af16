using System.Text.Json.Nodes;

namespace KerasCompat;

/// <summary>A part of a model that has settings.</summary>
public abstract class Configurable : Handle
{
    private protected Configurable()
    {
    }

    private protected Configurable(object literal)
        : base(literal)
    {
    }

    /// <summary>Keras's module for this kind of part, which turns a name into an object.</summary>
    private protected abstract string Family { get; }

    /// <summary>Its settings, as Keras saves them.</summary>
    public virtual JsonObject GetConfig() => Py.Call<JsonObject>("peers.base_config", Resolved());

    private protected object Resolved() => Literal is null || IsAttached ? this : new Made($"kc.{Family}.get", Literal);

    private protected T Run<T>(params object?[] arguments) => Py.Call<T>("host.call", [Resolved(), .. arguments]);
}

/// <summary>An activation function: a name such as <c>"relu"</c>, a layer, or a delegate.</summary>
public sealed class Activation : Configurable
{
    private Activation(object literal)
        : base(literal)
    {
    }

    /// <summary>No activation, for a layer such as LSTM whose default has one.</summary>
    public static Activation None => "linear";

    private protected override string Family => "activations";

    /// <summary>The activation of this name.</summary>
    public static implicit operator Activation(string name) => new(Arguments.Required(name));

    /// <summary>A layer such as LeakyReLU.</summary>
    public static implicit operator Activation(Layer layer) => new(Arguments.Required(layer));

    /// <summary>A delegate, saved under <paramref name="name"/>.</summary>
    public static Activation From(Func<Tensor, Tensor> function, string name) =>
        Py.Call<Activation>("parts.named_function", Arguments.Required(function), Arguments.Required(name));

    /// <summary>Applies it.</summary>
    public Tensor Apply(Tensor input) => Run<Tensor>(Arguments.Required(input));
}

/// <summary>How a weight starts: a name such as <c>"he_normal"</c>, one of <see cref="Initializers"/>, or a delegate.</summary>
public sealed class Initializer : Configurable
{
    private Initializer(string name)
        : base(name)
    {
    }

    private protected override string Family => "initializers";

    /// <summary>The initializer of this name.</summary>
    public static implicit operator Initializer(string name) => new(Arguments.Required(name));

    /// <summary>A delegate from a weight's shape to its values, saved under <paramref name="name"/>.</summary>
    public static Initializer From(Func<Shape, Tensor> function, string name) =>
        Py.Call<Initializer>("parts.initializer_from", Arguments.Required(function), Arguments.Required(name));

    /// <summary>Values of this shape.</summary>
    public Tensor Apply(Shape shape, DType? dtype = null) => Run<Tensor>(Arguments.Required(shape), dtype);
}

/// <summary>A penalty on a weight: a name such as <c>"l2"</c>, one of <see cref="Regularizers"/>, or a delegate.</summary>
public sealed class Regularizer : Configurable
{
    private Regularizer(string name)
        : base(name)
    {
    }

    private protected override string Family => "regularizers";

    /// <summary>The regularizer of this name.</summary>
    public static implicit operator Regularizer(string name) => new(Arguments.Required(name));

    /// <summary>A delegate from a weight to its penalty, saved under <paramref name="name"/>.</summary>
    public static Regularizer From(Func<Tensor, Tensor> function, string name) =>
        Py.Call<Regularizer>("parts.regularizer_from", Arguments.Required(function), Arguments.Required(name));

    /// <summary>The penalty.</summary>
    public Tensor Apply(Tensor weight) => Run<Tensor>(Arguments.Required(weight));
}

/// <summary>A limit on a weight: a name such as <c>"non_neg"</c>, one of <see cref="Constraints"/>, or a delegate.</summary>
public sealed class Constraint : Configurable
{
    private Constraint(string name)
        : base(name)
    {
    }

    private protected override string Family => "constraints";

    /// <summary>The constraint of this name.</summary>
    public static implicit operator Constraint(string name) => new(Arguments.Required(name));

    /// <summary>A delegate from a weight to its allowed values, saved under <paramref name="name"/>.</summary>
    public static Constraint From(Func<Tensor, Tensor> function, string name) =>
        Py.Call<Constraint>("parts.constraint_from", Arguments.Required(function), Arguments.Required(name));

    /// <summary>The allowed values.</summary>
    public Tensor Apply(Tensor weight) => Run<Tensor>(Arguments.Required(weight));
}

/// <summary>A loss: a name such as <c>"mse"</c>, one of <see cref="Losses"/>, or a delegate.</summary>
public sealed class Loss : Configurable
{
    private Loss(string name)
        : base(name)
    {
    }

    private protected override string Family => "losses";

    /// <summary>The loss of this name.</summary>
    public static implicit operator Loss(string name) => new(Arguments.Required(name));

    /// <summary>A delegate from (targets, predictions) to the loss of each sample, saved under <paramref name="name"/>.</summary>
    public static Loss From(Func<Tensor, Tensor, Tensor> function, string? name = null) =>
        Py.Call<Loss>("parts.named_function", Arguments.Required(function), name ?? HostFunction.NameOf(function));

    /// <summary>The loss of a batch.</summary>
    public Tensor Apply(Tensor yTrue, Tensor yPred, Tensor? sampleWeight = null) =>
        Py.Call<Tensor>("parts.apply_loss", this, Arguments.Required(yTrue), Arguments.Required(yPred), sampleWeight);
}

/// <summary>A learning rate for each step: one of <see cref="Schedules"/>, or a delegate.</summary>
public sealed class Schedule : Configurable
{
    private Schedule()
    {
    }

    private protected override string Family => "optimizers.schedules";

    /// <summary>A delegate from the step, a float32 scalar, to the rate. It is saved under <paramref name="name"/>.</summary>
    public static Schedule From(Func<Tensor, Tensor> function, string name) =>
        Py.Call<Schedule>("parts.schedule_from", Arguments.Required(function), Arguments.Required(name));

    /// <summary>The rate at a step.</summary>
    public double Apply(long step) => Run<double>(step);
}
