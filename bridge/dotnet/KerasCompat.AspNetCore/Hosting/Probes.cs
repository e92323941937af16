namespace KerasCompat.AspNetCore;

/// <summary>Made-up requests, to warm a model and to try it before a caller does. They differ in size of number and length of text.</summary>
internal static class Probes
{
    private const int OpenAxis = 32; // long enough for the strides of a convolutional network
    private const int MostElements = 1 << 24;

    private static readonly string[] Texts = ["yes", "How long does it take to get a new card, and what will it cost me?", "the second of 2 short texts"];

    /// <summary>None if an input is of a type that no caller can give, or too large to make up.</summary>
    public static Request[] For(TensorSpec[] inputs)
    {
        int[][] shapes = Array.ConvertAll(inputs, ShapeOf);
        if (inputs.Any(input => NativeResult.HeldAs(input.DType) != input.DType) || shapes.Any(shape => shape.Aggregate(1.0, (size, length) => size * length) > MostElements))
        {
            return [];
        }

        Random random = new(0);
        return [.. Enumerable.Range(0, Texts.Length).Select(number => new Request([.. inputs.Zip(shapes, (input, shape) => Values(input.DType, shape, number, random))], default))];
    }

    private static int[] ShapeOf(TensorSpec input) =>
        input.Shape is null ? [1] : [.. input.Shape.Select((length, axis) => length ?? (axis == 0 || input.DType == DType.String ? 1 : OpenAxis))];

    private static NDArray Values(DType dtype, int[] shape, int number, Random random)
    {
        if (dtype == DType.String)
        {
            return NDArray.Full(shape, Texts[number]);
        }

        // Any table of ids has the rows 0 and 1.
        NDArray values = NDArray.Zeros(shape, DType.Float64);
        foreach (ref double value in values.AsSpan<double>())
        {
            value = dtype.IsFloating ? (number + random.NextDouble()) / Texts.Length : number < 2 ? 1 - number : random.Next(2);
        }

        return values.Cast(dtype);
    }
}
