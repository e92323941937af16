namespace KerasCompat;

/// <summary>Lets the results of an op or a layer be named: <c>var (values, indices) = Ops.TopK(x, 3);</c></summary>
public static class TensorArrayExtensions
{
    /// <summary>Takes exactly two tensors apart.</summary>
    /// <param name="tensors">The results.</param>
    /// <param name="first">The first.</param>
    /// <param name="second">The second.</param>
    /// <exception cref="ArgumentException">There is another number of them.</exception>
    public static void Deconstruct(this Tensor[] tensors, out Tensor first, out Tensor second) =>
        (first, second) = (Exactly(2, tensors)[0], tensors[1]);

    /// <summary>Takes exactly three tensors apart.</summary>
    /// <param name="tensors">The results.</param>
    /// <param name="first">The first.</param>
    /// <param name="second">The second.</param>
    /// <param name="third">The third.</param>
    /// <exception cref="ArgumentException">There is another number of them.</exception>
    public static void Deconstruct(this Tensor[] tensors, out Tensor first, out Tensor second, out Tensor third) =>
        (first, second, third) = (Exactly(3, tensors)[0], tensors[1], tensors[2]);

    /// <summary>Takes exactly four tensors apart.</summary>
    /// <param name="tensors">The results.</param>
    /// <param name="first">The first.</param>
    /// <param name="second">The second.</param>
    /// <param name="third">The third.</param>
    /// <param name="fourth">The fourth.</param>
    /// <exception cref="ArgumentException">There is another number of them.</exception>
    public static void Deconstruct(this Tensor[] tensors, out Tensor first, out Tensor second, out Tensor third, out Tensor fourth) =>
        (first, second, third, fourth) = (Exactly(4, tensors)[0], tensors[1], tensors[2], tensors[3]);

    private static Tensor[] Exactly(int count, Tensor[] tensors) =>
        Arguments.Required(tensors).Length == count ? tensors : throw new ArgumentException($"There are {tensors.Length} tensors, not {count}.", nameof(tensors));
}
