namespace KerasCompat;

public static partial class Ops
{
    /// <summary>Makes a function that has a gradient of its own, in place of that of the ops inside it.</summary>
    /// <param name="function">From the input to the output, and to a function from the output's gradient to the input's.</param>
    /// <returns>The function, to call in a layer or under a tape, or to give to <c>Layers.Lambda</c>.</returns>
    /// <remarks>A call throws <see cref="ArgumentException"/> if it reads a trainable variable that is not its input. See <see cref="CustomGradientAll"/>.</remarks>
    /// <example><code>
    /// Func&lt;Tensor, Tensor&gt; round = Ops.CustomGradient(x => (Ops.Round(x), gradient => gradient));
    /// using var model = new Sequential(Layers.Input(3), Layers.Dense(2), Layers.Lambda(round, name: "round"));
    /// </code></example>
    public static Func<Tensor, Tensor> CustomGradient(Func<Tensor, (Tensor Output, Func<Tensor, Tensor> Gradient)> function)
    {
        ArgumentNullException.ThrowIfNull(function);
        Func<IReadOnlyList<Tensor>, Tensor[]> all = CustomGradientAll(inputs =>
        {
            (Tensor output, Func<Tensor, Tensor> gradient) = function(inputs[0]);
            return ([output], gradients => [gradient(gradients[0])]);
        });
        return input => all([Arguments.Required(input)])[0];
    }

    /// <summary><see cref="CustomGradient"/> for several inputs or outputs. A variable that should train must be one of the inputs.</summary>
    /// <param name="function">
    /// From the inputs to the outputs, and to a function from the gradient of each output to that of each input, which is null where there is none.
    /// </param>
    /// <returns>The function, to call in a layer or under a tape.</returns>
    public static Func<IReadOnlyList<Tensor>, Tensor[]> CustomGradientAll(
        Func<IReadOnlyList<Tensor>, (IReadOnlyList<Tensor> Outputs, Func<IReadOnlyList<Tensor>, IReadOnlyList<Tensor?>> Gradients)> function)
    {
        ArgumentNullException.ThrowIfNull(function);
        return inputs => Py.Call<Tensor[]>("custom_gradients.apply", function, Arguments.Required(inputs));
    }
}
