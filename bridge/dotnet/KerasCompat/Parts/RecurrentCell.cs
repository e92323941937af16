namespace KerasCompat;

/// <summary>One time step of a recurrent layer, for <c>Layers.RNN</c>. Make its weights in <see cref="Layer.Build"/>, which gets the shape of one step.</summary>
/// <example><code>
/// using var model = new Sequential(Layers.Input(5, 3), Layers.RNN(new Elman(4)));
/// Console.WriteLine(model.Predict(NDArray.Zeros((2, 5, 3))).Shape);
///
/// sealed class Elman(int units) : RecurrentCell(units)
/// {
///     private readonly Layer mix = Layers.Dense(units, activation: "tanh");
///
///     protected override (Tensor Output, IReadOnlyList&lt;Tensor&gt; States) Step(Tensor input, IReadOnlyList&lt;Tensor&gt; states, bool training)
///     {
///         Tensor state = mix.Apply(Ops.Concatenate([input, states[0]], axis: -1));
///         return (state, [state]);
///     }
/// }
/// </code></example>
public abstract class RecurrentCell : Layer
{
    /// <summary>A cell whose states start as zeros, unless its layer is given others.</summary>
    /// <param name="stateSizes">The width of its state, or of each of its states.</param>
    /// <param name="name">Its name. Left out, it is made from the class's.</param>
    /// <param name="dtype">Its precision. Left out, it is the global policy.</param>
    /// <exception cref="ArgumentException">There is no state, or a width is under 1.</exception>
    protected RecurrentCell(Ints stateSizes, string? name = null, DTypePolicy? dtype = null)
        : base(new Dictionary<string, object?> { ["state_sizes"] = Checked(stateSizes), ["name"] = name, ["dtype"] = dtype })
    {
    }

    private protected override string PeerKind => "cell";

    /// <summary>Computes one time step. In <c>Fit</c> and <c>Predict</c> it runs on placeholders, not once for each step.</summary>
    /// <param name="input">This step of the sequences, of shape (batch, features).</param>
    /// <param name="states">The states after the step before, each of shape (batch, width).</param>
    /// <param name="training">Whether dropout and the like should be active.</param>
    /// <returns>The output, of shape (batch, any width), and the new states, which have the shapes of the old.</returns>
    protected abstract (Tensor Output, IReadOnlyList<Tensor> States) Step(Tensor input, IReadOnlyList<Tensor> states, bool training);

    /// <summary>Runs <see cref="Step"/>, so that <c>ApplyAll([input, .. states])</c> is one step.</summary>
    /// <param name="inputs">The input, and then the states.</param>
    /// <param name="training">Whether dropout and the like should be active.</param>
    /// <returns>The output, and then the new states.</returns>
    protected sealed override IReadOnlyList<Tensor> CallAll(IReadOnlyList<Tensor> inputs, bool training)
    {
        (Tensor output, IReadOnlyList<Tensor>? states) = Step(inputs[0], [.. inputs.Skip(1)], training);
        return [output, .. states ?? []];
    }

    private static int[] Checked(Ints stateSizes) =>
        Arguments.Required(stateSizes).ToArray() is [_, ..] sizes && sizes.Min() > 0
            ? sizes
            : throw new ArgumentException($"A cell needs states of width 1 or more. Received: [{string.Join(", ", stateSizes)}].", nameof(stateSizes));
}
