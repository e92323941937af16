using System.Diagnostics.CodeAnalysis;

namespace KerasCompat;

/// <summary>A row or a batch of a <see cref="Dataset"/>: <c>foreach (var (x, y) in dataset)</c>.</summary>
public sealed class DatasetItem
{
    /// <summary>For <see cref="Dataset.FromBatches(IEnumerable{DatasetItem}, Ints?)"/>, with several inputs or targets, or with weights.</summary>
    /// <param name="inputs">One array, several in order, or several by name.</param>
    /// <param name="targets">The targets, likewise.</param>
    /// <param name="sampleWeight">A weight for each row.</param>
    /// <exception cref="ArgumentException">There are weights but no targets.</exception>
    public DatasetItem(Data inputs, Data? targets = null, Data? sampleWeight = null)
    {
        if (targets is null && sampleWeight is not null)
        {
            throw new ArgumentException("Sample weights need targets.", nameof(sampleWeight));
        }

        (Inputs, Targets, SampleWeight) = (Arguments.Required(inputs), targets, sampleWeight);
    }

    internal DatasetItem((string? Name, NDArray Array)[][] parts)
        : this(Join(parts[0]), parts.Length > 1 ? Join(parts[1]) : null, parts.Length > 2 ? Join(parts[2]) : null)
    {
    }

    /// <summary>All the inputs, as a model takes them.</summary>
    public Data Inputs { get; }

    /// <summary>All the targets, if there are any.</summary>
    public Data? Targets { get; }

    /// <summary>The weights, if there are any.</summary>
    public Data? SampleWeight { get; }

    /// <summary>The input. It throws if there are several.</summary>
    public NDArray X => Only(Inputs, nameof(Inputs));

    /// <summary>The target. It throws if there is none, or several.</summary>
    public NDArray Y => Only(Targets, nameof(Targets));

    /// <summary>The input of this name.</summary>
    /// <param name="name">Its name, exactly.</param>
    /// <exception cref="KeyNotFoundException">No input has that name.</exception>
    public NDArray this[string name] => new NamedArrays(Inputs.Value as Dictionary<string, NDArray> ?? [])[name];

    /// <summary>The input and the target.</summary>
    /// <param name="x">The input.</param>
    /// <param name="y">The target.</param>
    /// <exception cref="InvalidOperationException">There is no target, or there are several inputs or targets.</exception>
    public void Deconstruct(out NDArray x, out NDArray y) => (x, y) = (X, Y);

    private static Data Join((string? Name, NDArray Array)[] arrays) => arrays switch
    {
        [(null, NDArray only)] => (Data)only,
        [(null, _), ..] => (Data)Array.ConvertAll(arrays, pair => pair.Array),
        _ => (Data)arrays.ToDictionary(pair => pair.Name!, pair => pair.Array),
    };

    private static NDArray Only(Data? data, string property) => data?.ToArray() switch
    {
        [NDArray only] => only,
        null => throw new InvalidOperationException("This dataset has no targets. Use the item's X."),
        NDArray[] several => throw new InvalidOperationException($"There are {several.Length} arrays here. Use the item's {property}."),
    };
}

/// <summary>Arrays by name, which a model takes as its inputs of those names.</summary>
[SuppressMessage("Naming", "CA1710", Justification = "It is named for what it holds.")]
public sealed class NamedArrays : Named<NDArray>
{
    internal NamedArrays(IReadOnlyDictionary<string, NDArray> values)
        : base(values)
    {
    }
}
