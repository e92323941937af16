namespace KerasCompat;

public static partial class Ops
{
    /// <summary>Runs any TensorFlow op, backward kernels too, and returns all its outputs.</summary>
    /// <param name="name">The op's name in <c>tf.raw_ops</c>, such as <c>"ReluGrad"</c>.</param>
    /// <param name="inputs">Its inputs in order. Where it takes a list of tensors, they stand in the list's place.</param>
    /// <param name="attributes">Its attributes, by TensorFlow's names. Those that the inputs imply can be left out.</param>
    public static Tensor[] Raw(string name, IReadOnlyList<Tensor> inputs, Dictionary<string, AttributeValue>? attributes = null) =>
        Py.Call<Tensor[]>("tensors.raw_op", Arguments.Required(name), Arguments.Required(inputs), attributes ?? []);
}

/// <summary>
/// Compiles a delegate into a TensorFlow graph. The delegate runs once for each new combination of
/// shapes, dtypes and gradient rules, on placeholders; later calls run the graph alone.
/// </summary>
public static class Graph
{
    /// <summary>The compiled function. With <paramref name="jitCompile"/>, XLA compiles the graph.</summary>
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
