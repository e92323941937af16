namespace KerasCompat;

/// <summary>A plain stack of layers.</summary>
/// <example><code>
/// using var model = new Sequential(Layers.Input(4), Layers.Dense(8, activation: "relu"), Layers.Dense(3, activation: "softmax"));
/// Console.WriteLine(model.CountParams());
/// </code></example>
public class Sequential : Model
{
    /// <summary>A stack that makes its weights on first use.</summary>
    /// <param name="layers">The layers, from input to output.</param>
    public Sequential(params IEnumerable<Layer> layers)
        : base(new Made("models.sequential", layers.ToArray(), null))
    {
    }

    /// <summary>A stack that starts from <c>Layers.Input</c>, and so has its weights at once.</summary>
    /// <param name="input">What <c>Layers.Input</c> gave.</param>
    /// <param name="layers">The layers, from input to output.</param>
    /// <exception cref="ArgumentException">A layer does not take the shape that the one before it gives.</exception>
    public Sequential(Tensor input, params IEnumerable<Layer> layers)
        : base(new Made("models.sequential", (object[])[Arguments.Required(input), .. layers], null))
    {
    }

    /// <summary>An empty stack with a name.</summary>
    /// <param name="name">The model's name.</param>
    public Sequential(string name)
        : base(new Made("models.sequential", Array.Empty<Layer>(), name))
    {
    }

    /// <summary>Puts a layer on top.</summary>
    /// <param name="layer">The layer.</param>
    /// <exception cref="ArgumentException">Its name is taken, or it does not take the shape that the stack gives.</exception>
    public void Add(Layer layer) => Py.Call("models.exclusively", this, "add", Arguments.Required(layer));

    /// <summary>Starts an empty stack from <c>Layers.Input</c>.</summary>
    /// <param name="input">What <c>Layers.Input</c> gave.</param>
    /// <exception cref="ArgumentException">The stack has an input already.</exception>
    public void Add(Tensor input) => Py.Call("models.exclusively", this, "add", Arguments.Required(input));

    /// <summary>Takes the top layer off.</summary>
    /// <returns>That layer.</returns>
    /// <exception cref="ArgumentException">The stack is empty.</exception>
    public Layer Pop() => Py.Call<Layer>("models.exclusively", this, "pop");
}
