namespace KerasCompat;

public static partial class Ops
{
    /// <summary>Runs any TensorFlow op, backward kernels too, and returns all its outputs.</summary>
    /// <param name="name">The op's name in <c>tf.raw_ops</c>, such as <c>"ReluGrad"</c>.</param>
    /// <param name="inputs">Its inputs in order. Where it takes a list of tensors, they stand in the list's place.</param>
    /// <param name="attributes">Its attributes, by TensorFlow's names. Those that the inputs imply can be left out.</param>
    /// <returns>The op's outputs, in order.</returns>
    /// <exception cref="ArgumentException">There is no such op, or it does not take these inputs or attributes.</exception>
    public static Tensor[] Raw(string name, IReadOnlyList<Tensor> inputs, Dictionary<string, AttributeValue>? attributes = null) =>
        Py.Call<Tensor[]>("tensors.raw_op", Arguments.Required(name), Arguments.Required(inputs), attributes ?? []);
}
