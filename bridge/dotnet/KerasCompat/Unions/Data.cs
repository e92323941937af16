using System.Runtime.CompilerServices;

namespace KerasCompat;

/// <summary>A model's inputs or targets: one array, several in order, a dictionary by name, or a <see cref="Dataset"/> of both.</summary>
[CollectionBuilder(typeof(Data), nameof(Create))]
public sealed partial class Data : OneOrMany<NDArray>
{
    private Data(object value)
        : base(value)
    {
    }

    /// <summary>One array.</summary>
    /// <param name="array">The examples, along the first axis.</param>
    public static implicit operator Data(NDArray array) => new(Arguments.Required(array));

    /// <summary>One tensor.</summary>
    /// <param name="tensor">The examples, along the first axis.</param>
    public static implicit operator Data(Tensor tensor) => new(Arguments.Required(tensor));

    /// <summary>Several arrays, in order.</summary>
    /// <param name="arrays">One array for each input or target.</param>
    public static implicit operator Data(NDArray[] arrays) => Create(arrays);

    /// <summary>Several arrays, by name.</summary>
    /// <param name="arrays">One array for each input or target.</param>
    public static implicit operator Data(Dictionary<string, NDArray> arrays) => new(arrays.ToDictionary());

    /// <summary>Several arrays, by name.</summary>
    /// <param name="arrays">One array for each input or target.</param>
    public static implicit operator Data(NamedArrays arrays) => Arguments.Required(arrays).ToDictionary();

    /// <summary>Inputs together with their targets, for Fit, Evaluate and Predict.</summary>
    /// <param name="dataset">The rows or batches.</param>
    public static implicit operator Data(Dataset dataset) => new(new WholeDataset(Arguments.Required(dataset)));

    /// <summary>Several arrays, in order.</summary>
    /// <param name="arrays">One array for each input or target.</param>
    /// <returns>The data.</returns>
    public static Data Create(ReadOnlySpan<NDArray> arrays) => new(arrays.ToArray());

    /// <summary>What Python receives: the arrays' own memory, or copies and references that the caller can no longer change or dispose.</summary>
    internal object? Send(bool copy)
    {
        return Value switch
        {
            NDArray array => Lend(array),
            NDArray[] arrays => Array.ConvertAll(arrays, Lend),
            Dictionary<string, NDArray> named => named.ToDictionary(pair => pair.Key, pair => Lend(pair.Value)),
            WholeDataset whole => Keep(whole.Dataset),
            Handle handle => Keep(handle),
            _ => Value,
        };

        Handle Keep(Handle handle) => copy ? Py.Call<Opaque>("runtime.host.identity", handle) : handle;

        Borrowed Lend(NDArray array) => new(copy ? Arguments.Required(array).Copy() : Arguments.Required(array));
    }

    /// <summary>Only <see cref="Send"/> unwraps it, so a call that needs arrays refuses it.</summary>
    private sealed record WholeDataset(Dataset Dataset) : IArgument
    {
        public object? Value => throw new ArgumentException("This call takes arrays, not a Dataset. Enumerate the dataset for its batches.");
    }
}

/// <summary>Data to validate on: <c>(x, y)</c>, <c>(x, y, sampleWeight)</c>, <c>x</c> alone or a <see cref="Dataset"/>.</summary>
public sealed partial class ValidationData
{
    private readonly Data?[] parts;

    private ValidationData(params Data?[] parts) => this.parts = parts;

    /// <summary>A dataset of inputs and targets.</summary>
    /// <param name="dataset">The rows or batches.</param>
    public static implicit operator ValidationData(Dataset dataset) => new(dataset);

    /// <summary>Inputs alone, for a model that needs no targets.</summary>
    /// <param name="x">The inputs.</param>
    public static implicit operator ValidationData(NDArray x) => new(x, null);

    /// <summary>Inputs and targets.</summary>
    /// <param name="data">The arrays to validate on.</param>
    public static implicit operator ValidationData((Data X, Data Y) data) => new(data.X, data.Y);

    /// <summary>Inputs, targets and sample weights.</summary>
    /// <param name="data">The arrays to validate on.</param>
    public static implicit operator ValidationData((Data X, Data Y, Data SampleWeight) data) => new(data.X, data.Y, data.SampleWeight);

    internal object? Send(bool copy) => parts is [Data dataset] ? dataset.Send(copy) : new AsTuple(Array.ConvertAll(parts, part => part?.Send(copy)));
}
