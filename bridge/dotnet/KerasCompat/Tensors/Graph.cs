namespace KerasCompat;

/// <summary>
/// Compiles a delegate into a TensorFlow graph. The delegate runs once for each new combination of
/// shapes, dtypes and gradient rules, on placeholders; later calls run the graph alone. An empty input runs the delegate itself.
/// </summary>
public static class Graph
{
    /// <summary>The compiled function. With <paramref name="jitCompile"/>, XLA compiles the graph.</summary>
    /// <param name="function">What to compute. It cannot read the values of its tensors.</param>
    /// <param name="jitCompile">Whether XLA compiles the graph.</param>
    /// <returns>A function that runs the graph.</returns>
    /// <example><code>
    /// Func&lt;Tensor, Tensor> energy = Graph.Compile(x => Ops.Sum(x * x));
    /// Console.WriteLine(energy(NDArray.From([3f, 4f])));
    /// </code></example>
    public static Func<Tensor, Tensor> Compile(Func<Tensor, Tensor> function, bool jitCompile = false)
    {
        Func<IReadOnlyList<Tensor>, Tensor[]> compiled = CompileAll(inputs => [function(inputs[0])], jitCompile);
        return input => compiled([input])[0];
    }

    /// <inheritdoc cref="Compile(Func{Tensor, Tensor}, bool)"/>
    public static Func<Tensor, Tensor, Tensor> Compile(Func<Tensor, Tensor, Tensor> function, bool jitCompile = false)
    {
        Func<IReadOnlyList<Tensor>, Tensor[]> compiled = CompileAll(inputs => [function(inputs[0], inputs[1])], jitCompile);
        return (first, second) => compiled([first, second])[0];
    }

    /// <summary>A compiled function of any number of inputs and outputs.</summary>
    /// <param name="function">What to compute. It cannot read the values of its tensors.</param>
    /// <param name="jitCompile">Whether XLA compiles the graph.</param>
    /// <returns>A function that runs the graph.</returns>
    public static Func<IReadOnlyList<Tensor>, Tensor[]> CompileAll(Func<IReadOnlyList<Tensor>, IReadOnlyList<Tensor>> function, bool jitCompile = false)
    {
        Opaque graph = Py.Call<Opaque>("tensors.compile_function", Weakly(Arguments.Required(function)), jitCompile);
        return inputs =>
        {
            Tensor[] outputs = Py.Call<Tensor[]>("tensors.run_function", graph, inputs);
            GC.KeepAlive(function);
            return outputs;
        };
    }

    // The delegate's closure often holds the compiled function, and no collector sees a cycle through Python.
    private static Func<IReadOnlyList<Tensor>, IReadOnlyList<Tensor>> Weakly(Func<IReadOnlyList<Tensor>, IReadOnlyList<Tensor>> function)
    {
        WeakReference<Func<IReadOnlyList<Tensor>, IReadOnlyList<Tensor>>> weak = new(function);
        return inputs => weak.TryGetTarget(out var target) ? target(inputs) : throw new ObjectDisposedException(nameof(Graph));
    }
}
