namespace KerasCompat.AspNetCore;

/// <summary>Joins the inputs of requests along the first axis, parts the outputs again, and compares answers.</summary>
internal static class Batch
{
    // Of an output's largest number. A kernel adds in another order for more rows, and that moves an answer by less.
    private const double Rounding = 3e-5;

    public static NDArray[] Join(IReadOnlyList<Request> requests)
    {
        int rows = requests.Sum(request => request.Rows), start = 0;
        NDArray[] joined = Array.ConvertAll(requests[0].Inputs, input => NDArray.Zeros(new Shape([rows, .. input.Layout.Dimensions[1..]]), input.DType));
        foreach (Request request in requests)
        {
            for (int i = 0; i < joined.Length; i++)
            {
                joined[i][start..(start + request.Rows)] = request.Inputs[i];
            }

            start += request.Rows;
        }

        return joined;
    }

    /// <summary>Each request's own copy of its rows, or null if an output does not have them.</summary>
    public static NDArray[][]? Part(NDArray[] outputs, IReadOnlyList<Request> requests)
    {
        int rows = requests.Sum(request => request.Rows);
        if (!Array.TrueForAll(outputs, output => output.Rank > 0 && output.Shape[0] == rows))
        {
            return null;
        }

        var parts = new NDArray[requests.Count][];
        for (int i = 0, start = 0; i < parts.Length; start += requests[i++].Rows)
        {
            Range own = start..(start + requests[i].Rows);
            parts[i] = Array.ConvertAll(outputs, output => output[own].Copy());
        }

        return parts;
    }

    /// <summary>Whether the outputs of each request are the same, but for rounding.</summary>
    public static bool Agree(NDArray[][] actual, NDArray[][] expected) =>
        Enumerable.Range(0, expected[0].Length).All(output =>
        {
            IEnumerable<(NDArray Actual, NDArray Expected)> pairs = actual.Zip(expected, (left, right) => (left[output], right[output]));
            if (!expected[0][output].DType.IsFloating)
            {
                return pairs.All(pair => pair.Actual == pair.Expected);
            }

            double largest = pairs.SelectMany(pair => Numbers(pair.Expected)).Where(double.IsFinite).Select(Math.Abs).DefaultIfEmpty().Max();
            return pairs.All(pair => pair.Actual.AllClose(pair.Expected, rtol: 0, atol: Rounding * largest, equalNan: true));
        });

    public static bool HasNaN(NDArray[] outputs) => outputs.Any(output => output.DType.IsFloating && Numbers(output).Any(double.IsNaN));

    private static double[] Numbers(NDArray array) => (double[])array.Cast(DType.Float64).Storage;
}
