using System.Text.RegularExpressions;

namespace KerasCompat;

/// <summary>An input or output, and its tensor in the graph. A frozen graph declares no types or shapes.</summary>
internal sealed record Endpoint(string Name, string Tensor, TensorSpec? Declared = null)
{
    /// <summary>From a TF_DataType, and the lengths if their number is known.</summary>
    public static TensorSpec SpecOf(string name, long type, long[]? lengths) =>
        TensorFlowTensor.TypeOf(type) is DType dtype && lengths?.Any(length => length is < Shape.Unknown or > int.MaxValue) != true
            ? new(name, dtype, lengths is null ? null : new Shape(Array.ConvertAll(lengths, length => (int)length)))
            : throw new InvalidDataException($"\"{name}\" is not a dense tensor of numbers, bools or strings");
}

/// <summary>A signature of a SavedModel, or a frozen graph, as TensorFlow is to load it.</summary>
/// <param name="Graph">Its nodes.</param>
/// <param name="Inputs">What to feed.</param>
/// <param name="Outputs">What to fetch.</param>
/// <param name="WeightBytes">An upper bound, since it counts the graph too.</param>
internal sealed partial record TensorFlowModel(GraphDef Graph, Endpoint[] Inputs, Endpoint[] Outputs, long WeightBytes)
{
    public string? Folder { get; init; }

    public string? Signature { get; init; }

    public string[] Tags { get; init; } = [];

    /// <summary>What to run in place of a folder's graph and variables.</summary>
    public byte[]? FrozenGraph { get; init; }

    /// <summary>The nodes to run once, before any call.</summary>
    public string[] Initializers { get; init; } = [];

    public bool InputsAreOrdered { get; init; }

    public bool HasRows { get; init; }

    public string[]? ClassNames { get; init; }

    public Dictionary<string, string> Metadata { get; init; } = [];

    /// <summary>Whether a call may change what the next one gives, as in a stateful LSTM.</summary>
    public bool KeepsState() =>
        Graph.Functions.Values.Where(function => !function.Name.Contains("_traced_restore", StringComparison.Ordinal))
            .SelectMany(function => function.Nodes)
            .Concat(Graph.Needed(Outputs.Select(output => output.Tensor), Inputs.Select(input => input.Tensor)))
            .Any(node => ChangesState().IsMatch(node.Op));

    [GeneratedRegex("^(Assign|ResourceScatter|ResourceStridedSliceAssign|LookupTable(Insert|Remove)|Rng)")]
    private static partial Regex ChangesState();
}
