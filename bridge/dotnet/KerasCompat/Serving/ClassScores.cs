namespace KerasCompat;

/// <summary>Turns a model's outputs into named classes.</summary>
internal static class ClassScores
{
    /// <summary>The metadata that says what makes probabilities of the outputs: "softmax", "sigmoid" or "none".</summary>
    public const string ActivationKey = "class_activation";

    /// <summary>The likeliest classes of each row, the best first. With no activation given, each row's values decide it.</summary>
    public static Classification[][] Rank(IReadOnlyList<NDArray> outputs, IReadOnlyList<string>? names, string? activation, int top)
    {
        ArgumentOutOfRangeException.ThrowIfLessThan(top, 1);
        names = Required(names);
        NDArray scores = Choose(outputs, names.Count);
        float[] flat = scores.Cast(DType.Float32).ToArray<float>();
        int width = WidthOf(scores);
        var ranked = new Classification[flat.Length / width][];
        for (int row = 0; row < ranked.Length; row++)
        {
            Span<float> values = flat.AsSpan(row * width, width);
            ToProbabilities(values, activation);
            float[] chances = width < names.Count ? [1 - values[0], values[0]] : [.. values];
            ranked[row] = [.. Enumerable.Range(0, chances.Length).OrderByDescending(i => chances[i]).Take(top).Select(i => new Classification(names[i], i, chances[i]))];
        }

        return ranked;
    }

    public static IReadOnlyList<string> Required(IReadOnlyList<string>? names) => names is { Count: > 0 }
        ? names
        : throw new InvalidOperationException("The model has no class names. Pass classNames to Export or to Pretrained.Load, or call Predict for its numbers.");

    public static void ToProbabilities(Span<float> values, string? activation)
    {
        float largest = float.NegativeInfinity, least = float.PositiveInfinity;
        foreach (float value in values)
        {
            (largest, least) = (Math.Max(largest, value), Math.Min(least, value));
        }

        if (float.IsNaN(largest))
        {
            throw new ArgumentException("The model gives NaN for an example, so it has no class. Look for NaN or infinity in the input and the weights.");
        }

        switch (activation ?? (least >= 0 && largest <= 1 ? "none" : "softmax"))
        {
            case "none":
                break;
            case "sigmoid":
            case "softmax" when values.Length == 1:
                foreach (ref float value in values)
                {
                    value = 1 / (1 + MathF.Exp(-value));
                }

                break;
            case "softmax":
                double sum = 0;
                foreach (ref float value in values)
                {
                    sum += value = value == largest ? 1 : MathF.Exp(value - largest); // the largest may be infinite
                }

                foreach (ref float value in values)
                {
                    value = (float)(value / sum);
                }

                break;
            default:
                throw new InvalidOperationException($"The model's scores need the activation \"{activation}\", which this release lacks. Update KerasCompat.");
        }
    }

    /// <summary>The number of scores for each example, or 0 if it has a sequence or grid of them.</summary>
    private static int WidthOf(NDArray output) => output.Layout.Dimensions switch
    {
        [_] => 1,
        [_, .. var between, int width] when Array.TrueForAll(between, length => length == 1) => width,
        _ => 0,
    };

    private static NDArray Choose(IReadOnlyList<NDArray> outputs, int classes)
    {
        NDArray[] floats = [.. outputs.Where(output => output.DType.IsFloating)];
        NDArray[] fitting = Array.FindAll(floats, output => WidthOf(output) == classes);
        return (fitting is [] && classes == 2 ? Array.FindAll(floats, output => WidthOf(output) == 1) : fitting) is [NDArray only]
            ? only
            : throw new InvalidOperationException(
                $"Classify needs exactly one output with a score for each of the {classes} class names. The model gives "
                + $"{string.Join(" and ", outputs.Select(output => $"{output.DType} {output.Shape}"))}. For a model that labels each token, call FindEntities.");
    }
}
