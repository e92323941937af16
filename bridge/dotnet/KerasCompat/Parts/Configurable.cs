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

    /// <summary>Its settings. A class that is written in C# adds its own to the base's, and receives them again in its factory in <see cref="CustomObjects"/>.</summary>
    /// <returns>A new object, with Keras's names as keys.</returns>
    public virtual JsonObject GetConfig() => Py.Call<JsonObject>("peers.base_config", Resolved());

    /// <summary>Makes the Python side of a part that is written in C#. <see cref="Handle.Peer"/> must be set.</summary>
    private protected void CreatePeer(Dictionary<string, Delegate> entries, Dictionary<string, object?> settings)
    {
        entries["config"] = Peer!.Entry(static (Configurable part, bool _) => part.GetConfig());
        Create(new("peers.make_peer", Family, GetType().Name, Peer.Number, entries, settings));
    }

    private protected object Resolved() => Literal is null || IsAttached ? this : new Made($"kc.{Family}.get", Literal);

    private protected T Run<T>(params object?[] arguments) => Py.Call<T>("runtime.host.call", [Resolved(), .. arguments]);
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
    /// <param name="name">Keras's name for it, such as <c>"relu"</c>.</param>
    public static implicit operator Activation(string name) => new(Arguments.Required(name));

    /// <summary>A layer such as LeakyReLU.</summary>
    /// <param name="layer">A layer that keeps the shape of its input.</param>
    public static implicit operator Activation(Layer layer) => new(Arguments.Required(layer));

    /// <summary>Makes an activation from a delegate.</summary>
    /// <param name="function">From the input to the output.</param>
    /// <param name="name">The name that it is saved under.</param>
    /// <returns>The activation.</returns>
    /// <exception cref="ArgumentException">The name has other than letters, digits, <c>_</c>, <c>.</c> and <c>-</c>.</exception>
    public static Activation From(Func<Tensor, Tensor> function, string name) =>
        Py.Call<Activation>("parts.named_function", Arguments.Required(function), Arguments.Required(name));

    /// <summary>Applies it.</summary>
    /// <param name="input">Any tensor of floats.</param>
    /// <returns>The activated values.</returns>
    /// <exception cref="ArgumentException">There is no activation of this name.</exception>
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
    /// <param name="name">Keras's name for it, such as <c>"he_normal"</c>.</param>
    public static implicit operator Initializer(string name) => new(Arguments.Required(name));

    /// <summary>Makes an initializer from a delegate.</summary>
    /// <param name="function">From a weight's shape to its values.</param>
    /// <param name="name">The name that it is saved under.</param>
    /// <returns>The initializer.</returns>
    /// <exception cref="ArgumentException">The name has other than letters, digits, <c>_</c>, <c>.</c> and <c>-</c>.</exception>
    public static Initializer From(Func<Shape, Tensor> function, string name) =>
        Py.Call<Initializer>("parts.initializer_from", Arguments.Required(function), Arguments.Required(name));

    /// <summary>Draws the first values of a weight.</summary>
    /// <param name="shape">The shape of the weight.</param>
    /// <param name="dtype">Its type; float32 by default.</param>
    /// <returns>The values.</returns>
    /// <exception cref="ArgumentException">There is no initializer of this name.</exception>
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
    /// <param name="name">Keras's name for it, such as <c>"l2"</c>.</param>
    public static implicit operator Regularizer(string name) => new(Arguments.Required(name));

    /// <summary>Makes a regularizer from a delegate.</summary>
    /// <param name="function">From a weight to its penalty, a scalar.</param>
    /// <param name="name">The name that it is saved under.</param>
    /// <returns>The regularizer.</returns>
    /// <exception cref="ArgumentException">The name has other than letters, digits, <c>_</c>, <c>.</c> and <c>-</c>.</exception>
    public static Regularizer From(Func<Tensor, Tensor> function, string name) =>
        Py.Call<Regularizer>("parts.regularizer_from", Arguments.Required(function), Arguments.Required(name));

    /// <summary>Computes the penalty.</summary>
    /// <param name="weight">The values to judge.</param>
    /// <returns>A scalar.</returns>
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
    /// <param name="name">Keras's name for it, such as <c>"non_neg"</c>.</param>
    public static implicit operator Constraint(string name) => new(Arguments.Required(name));

    /// <summary>Makes a constraint from a delegate.</summary>
    /// <param name="function">From a weight to its allowed values.</param>
    /// <param name="name">The name that it is saved under.</param>
    /// <returns>The constraint.</returns>
    /// <exception cref="ArgumentException">The name has other than letters, digits, <c>_</c>, <c>.</c> and <c>-</c>.</exception>
    public static Constraint From(Func<Tensor, Tensor> function, string name) =>
        Py.Call<Constraint>("parts.constraint_from", Arguments.Required(function), Arguments.Required(name));

    /// <summary>Applies the limit, without assigning.</summary>
    /// <param name="weight">The values to limit.</param>
    /// <returns>The allowed values.</returns>
    public Tensor Apply(Tensor weight) => Run<Tensor>(Arguments.Required(weight));
}
