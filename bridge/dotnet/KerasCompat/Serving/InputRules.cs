using System.Text.RegularExpressions;

namespace KerasCompat;

/// <summary>Puts a caller's inputs in the engine's order, and refuses what the model cannot take.</summary>
internal sealed partial class InputRules(ModelDescription model)
{
    private const int MostAxes = 254; // TensorFlow aborts beyond

    private readonly TensorSpec[] specs = model.Inputs;

    /// <summary>The room that <see cref="ShapeOfSpan"/> needs.</summary>
    public int RankOfSpan => Math.Min(specs[0].Shape?.Rank ?? 0, MostAxes);

    private string Listed => $"[{string.Join(", ", specs.AsEnumerable())}]";

    /// <summary>The name that TensorFlow gives an input of a signature.</summary>
    public static string AsIdentifier(string name) => NotInIdentifiers().Replace(name, "_");

    /// <summary>The error for inputs that passed these rules, but that an op of the model refused.</summary>
    public static ArgumentException RefusedByModel(string cause, TensorSpec[] inputs) =>
        new($"{cause}. The model cannot take this value of {string.Join(" and ", inputs.Select(input => $"\"{input.Name}\""))}.");

    public NDArray[] Arrange(Data x)
    {
        NDArray[] arrays = x.Value switch
        {
            NDArray array => ByPosition([array]),
            NDArray[] several => ByPosition(several),
            Dictionary<string, NDArray> named => ByName(named),
            Table table => new RecordInputs(specs, model.Metadata.GetValueOrDefault(RecordInputs.MetadataKey)).FromTable(table),
            Tensor tensor => ByPosition([tensor.ToNDArray()]),
            _ => throw new ArgumentException("A Predictor takes arrays. Enumerate the dataset for its batches.", nameof(x)),
        };
        var arranged = new NDArray[arrays.Length];
        for (int i = 0; i < arrays.Length; i++)
        {
            NDArray array = arrays[i] ?? throw new ArgumentException($"The input \"{specs[i].Name}\" is null.");
            arranged[i] = array = array.DType == DType.UInt8 && TakesPixels(specs[i]) ? array.Cast(DType.Float32) : array;
            Check(specs[i], array.DType, array.Layout.Dimensions);
            CheckRows(specs[i], array, arrays[0]);
        }

        return arranged;
    }

    /// <summary>The checked shape of the only input: the one given, or else one that is worked out in <paramref name="room"/>.</summary>
    public ReadOnlySpan<int> ShapeOfSpan(DType dtype, int size, ReadOnlySpan<int> given, Span<int> room)
    {
        TensorSpec spec = specs[0];
        ReadOnlySpan<int> shape = given.IsEmpty ? Infer(spec, size, room) : given;
        Check(spec, dtype, shape);
        return Fills(size, shape)
            ? shape
            : throw new ArgumentException(
                $"The input \"{spec.Name}\" has {size} elements, which do not fill the shape {(given.IsEmpty ? spec.Shape : Layout.Describe(given))}.");
    }

    /// <summary>An empty batch is answered without the engine, some of whose kernels fail on one.</summary>
    public bool IsEmptyBatch(ReadOnlySpan<int> shape) =>
        shape is [0, ..] && model.HasRows && Array.TrueForAll(model.Outputs, static output => output.Shape is { Rank: > 0 } known && known[0] == Shape.Unknown);

    [GeneratedRegex(@"\W")]
    private static partial Regex NotInIdentifiers();

    /// <summary>RGB images of any size, as a model takes them that prepares them itself.</summary>
    private static bool TakesPixels(TensorSpec spec) =>
        spec.DType == DType.Float32 && spec.Shape is { Rank: 4 } shape && shape[1] == Shape.Unknown && shape[2] == Shape.Unknown && shape[3] == 3;

    private static void Check(TensorSpec spec, DType dtype, ReadOnlySpan<int> shape)
    {
        bool fits = shape.Length <= MostAxes && (spec.Shape is null || spec.Shape.Rank == shape.Length);
        for (int axis = 0; fits && axis < shape.Length; axis++)
        {
            fits = shape[axis] >= 0 && (spec.Shape is null || spec.Shape[axis] == Shape.Unknown || spec.Shape[axis] == shape[axis]);
        }

        if (!fits || dtype != spec.DType)
        {
            throw new ArgumentException(
                $"The input \"{spec.Name}\" must be {spec.DType}{(spec.Shape is null ? "" : $" of shape {spec.Shape}")}. "
                + $"Received: {dtype} of shape {Layout.Describe(shape)}.");
        }
    }

    /// <summary>The spec's shape, with its one unknown length taken from the number of elements.</summary>
    private static Span<int> Infer(TensorSpec spec, int size, Span<int> dimensions)
    {
        int rest = size;
        for (int axis = 0; axis < dimensions.Length; axis++)
        {
            dimensions[axis] = spec.Shape![axis];
            rest /= Math.Max(dimensions[axis], 1);
        }

        if (spec.Shape is null || dimensions.Count(Shape.Unknown) > 1)
        {
            throw new ArgumentException($"More than one axis of the input \"{spec.Name}\" can vary, so pass its shape. It is {spec}.");
        }

        dimensions.Replace(Shape.Unknown, rest);
        return dimensions;
    }

    private static bool Fills(int size, ReadOnlySpan<int> dimensions)
    {
        // Empty axes aside, since TensorFlow aborts when the lengths before them overflow.
        double count = 1;
        foreach (int length in dimensions)
        {
            count *= Math.Max(length, 1);
        }

        return count <= int.MaxValue && size == (dimensions.Contains(0) ? 0 : count);
    }

    private void CheckRows(TensorSpec spec, NDArray array, NDArray first)
    {
        if (!Fills(array.Size, array.Layout.Dimensions))
        {
            throw new ArgumentException($"The input \"{spec.Name}\" has axes that are too long: {array.Shape}.");
        }

        // An engine would broadcast a single row, and say nothing.
        if (model.HasRows && array.Layout.Dimensions is [int rows, ..] && first.Layout.Dimensions is [int expected, ..] && rows != expected)
        {
            throw new ArgumentException($"The input \"{spec.Name}\" has {rows} rows, but \"{specs[0].Name}\" has {expected}.");
        }
    }

    private NDArray[] ByPosition(NDArray[] arrays)
    {
        if (arrays.Length != specs.Length)
        {
            throw new ArgumentException($"The model takes {specs.Length} input(s), {Listed}, but received {arrays.Length}.");
        }

        return arrays.Length <= 1 || model.InputsAreOrdered
            ? arrays
            : throw new ArgumentException($"The model does not order its inputs. Pass them by name: {Listed}.");
    }

    private NDArray[] ByName(Dictionary<string, NDArray> named)
    {
        var arrays = new NDArray[specs.Length];
        List<string> problems = [];
        foreach ((string name, NDArray array) in named)
        {
            int position = PositionOf(name) is >= 0 and int exact ? exact : PositionOf(AsIdentifier(name));
            if (position < 0 || arrays[position] is not null)
            {
                problems.Add($"\"{name}\" is unknown");
                continue;
            }

            arrays[position] = array;
        }

        problems.AddRange(specs.Where((_, i) => arrays[i] is null).Select(spec => $"\"{spec.Name}\" is missing"));
        return problems.Count == 0 ? arrays : throw new ArgumentException($"The input {string.Join(" and ", problems)}. The model takes {Listed}.");
    }

    private int PositionOf(string name) => Array.FindIndex(specs, spec => spec.Name == name);
}
