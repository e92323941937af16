using System.Runtime.CompilerServices;

namespace KerasCompat;

/// <summary>A model's inputs or targets: one array, several in order, a dictionary by name, or a <see cref="Dataset"/> of both.</summary>
[CollectionBuilder(typeof(Data), nameof(Create))]
public sealed class Data : OneOrMany<NDArray>
{
    private Data(object value)
        : base(value)
    {
    }

    /// <summary>One array.</summary>
    public static implicit operator Data(NDArray array) => new(Arguments.Required(array));

    /// <summary>One tensor.</summary>
    public static implicit operator Data(Tensor tensor) => new(Arguments.Required(tensor));

    /// <summary>Several arrays, in order.</summary>
    public static implicit operator Data(NDArray[] arrays) => Create(arrays);

    /// <summary>Several arrays, by name.</summary>
    public static implicit operator Data(Dictionary<string, NDArray> arrays) => new(arrays.ToDictionary());

    /// <summary>Several arrays, by name.</summary>
    public static implicit operator Data(NamedArrays arrays) => Arguments.Required(arrays).ToDictionary();

    /// <summary>Inputs together with their targets, for Fit, Evaluate and Predict.</summary>
    public static implicit operator Data(Dataset dataset) => new(new WholeDataset(Arguments.Required(dataset)));

    /// <summary>Several arrays, in order.</summary>
    public static Data Create(ReadOnlySpan<NDArray> arrays) => new(arrays.ToArray());

    /// <summary>What Python receives: the arrays' own memory, or copies that the caller can no longer change.</summary>
    internal object? Send(bool copy)
    {
        return Value switch
        {
            NDArray array => Lend(array),
            NDArray[] arrays => Array.ConvertAll(arrays, Lend),
            Dictionary<string, NDArray> named => named.ToDictionary(pair => pair.Key, pair => Lend(pair.Value)),
            WholeDataset whole => whole.Dataset.Send(copy),
            _ => Value,
        };

        Borrowed Lend(NDArray array) => new(copy ? Arguments.Required(array).Copy() : Arguments.Required(array));
    }

    /// <summary>Only <see cref="Send"/> unwraps it, so a call that needs arrays refuses it.</summary>
    private sealed record WholeDataset(Dataset Dataset) : IArgument
    {
        public object? Value => throw new ArgumentException("This call takes arrays, not a Dataset. Enumerate the dataset for its batches.");
    }
}

/// <summary>Data to validate on: <c>(x, y)</c>, <c>(x, y, sampleWeight)</c> or a <see cref="Dataset"/>.</summary>
public sealed class ValidationData
{
    private readonly Data[] parts;

    private ValidationData(params Data[] parts) => this.parts = parts;

    /// <summary>A dataset of inputs and targets.</summary>
    public static implicit operator ValidationData(Dataset dataset) => new(dataset);

    /// <summary>Inputs and targets.</summary>
    public static implicit operator ValidationData((Data X, Data Y) data) => new(data.X, data.Y);

    /// <summary>Inputs, targets and sample weights.</summary>
    public static implicit operator ValidationData((Data X, Data Y, Data SampleWeight) data) => new(data.X, data.Y, data.SampleWeight);

    internal object? Send(bool copy) => parts is [Data dataset] ? dataset.Send(copy) : new AsTuple(Array.ConvertAll(parts, part => part.Send(copy)));
}
