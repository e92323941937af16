namespace KerasCompat;

/// <summary>
/// Waking a thread costs more than a small model's arithmetic, so each engine keeps small calls on the caller's
/// thread. The estimate depends only on shapes, so equal calls give equal bits.
/// </summary>
/// <param name="WeightBytes">The size of the model.</param>
/// <param name="Large">The number of multiply-adds past which the engine's threads repay their cost.</param>
internal readonly record struct Workload(long WeightBytes, long Large)
{
    public bool IsSmall(DType dtype, ReadOnlySpan<int> shape, long size)
    {
        // An input may put each weight to use once for each row, pixel, time step or token.
        bool holdsTokens = shape.Length < 2 || (shape.Length == 2 && (dtype == DType.Int32 || dtype == DType.Int64 || dtype == DType.String));
        double positions = holdsTokens || size == 0 ? size : size / shape[^1];
        return Math.Max(Math.Max(positions, 1) * WeightBytes / sizeof(float), size) < Large;
    }

    public bool IsSmall(NDArray[] inputs)
    {
        foreach (NDArray input in inputs)
        {
            if (!IsSmall(input.DType, input.Layout.Dimensions, input.Size))
            {
                return false;
            }
        }

        return true;
    }

    /// <summary>Whether any call of one example or more is small.</summary>
    public bool CanBeSmall(TensorSpec[] inputs)
    {
        foreach (TensorSpec input in inputs)
        {
            int[] least = Array.ConvertAll(input.Shape?.ToArray() ?? [], Math.Abs); // unknown is -1
            if (!IsSmall(input.DType, least, least.Aggregate(1L, (size, length) => size * length)))
            {
                return false;
            }
        }

        return true;
    }
}
