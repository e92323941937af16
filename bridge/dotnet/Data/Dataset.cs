using System.Collections;
using System.Diagnostics.CodeAnalysis;

namespace KerasCompat;

/// <summary>
/// A pipeline of rows or batches, over <c>tf.data</c>. Each step gives a new dataset and leaves this one as
/// it is. Fit, Evaluate, Predict and Adapt take it, and batch it if it is not in batches yet.
/// </summary>
[SuppressMessage("Naming", "CA1710", Justification = "TensorFlow's name.")]
public sealed partial class Dataset : Handle, IEnumerable<DatasetItem>
{
    private Dataset()
    {
    }

    /// <summary>The number of rows, or of batches once it is batched. Null if that is unknown or endless.</summary>
    public long? Length => Py.Call<long?>("datasets.length", this);

    /// <summary>The name of each class, in the order of the labels. Empty if the labels are not named.</summary>
    public IReadOnlyList<string> ClassNames => Py.Call<string[]>("datasets.class_names", this);

    /// <summary>A new order each epoch.</summary>
    /// <param name="bufferSize">How many items to draw from. Left out, all rows where that takes no memory, and else 10,000 rows or 100 batches.</param>
    /// <param name="seed">Makes the orders the same in each run.</param>
    public Dataset Shuffle(int? bufferSize = null, int? seed = null) => Step("shuffle", ("buffer_size", bufferSize), ("seed", seed));

    /// <summary>Rows joined into batches. The last may be short, unless it is dropped.</summary>
    public Dataset Batch(int batchSize, bool dropRemainder = false) => Make("datasets.batch", [this, batchSize, dropRemainder]);

    /// <summary>Changes the inputs, and keeps the targets. The function runs on placeholders, to build a graph.</summary>
    public Dataset Map(Func<Tensor, Tensor> function) => Make("datasets.map_parts", [this, Arguments.Required(function), 1, 1]);

    /// <summary>Makes inputs and targets out of a dataset that has no targets.</summary>
    public Dataset Map(Func<Tensor, (Tensor X, Tensor Y)> function) => Make("datasets.map_parts", [this, Arguments.Required(function), 1, 2]);

    /// <summary>Changes the inputs and the targets.</summary>
    public Dataset Map(Func<Tensor, Tensor, (Tensor X, Tensor Y)> function) => Make("datasets.map_parts", [this, Arguments.Required(function), 2, 2]);

    /// <summary>One of the named inputs, with the targets.</summary>
    public Dataset Column(string name) => Make("datasets.column", [this, Arguments.Required(name)]);

    /// <summary>Keeps the items of the first whole epoch in memory. Shuffle and augment after it, not before.</summary>
    public Dataset Cache() => Step("cache");

    /// <summary>Prepares items in the background: this many ahead or, left out, as many as TensorFlow finds useful.</summary>
    public Dataset Prefetch(int? bufferSize = null) => Step("prefetch", ("buffer_size", bufferSize));

    /// <summary>At most this many items, from the start.</summary>
    public Dataset Take(int count) => Step("take", ("count", count));

    /// <summary>The items this many times over or, left out, without end.</summary>
    public Dataset Repeat(int? count = null) => Step("repeat", ("count", count));

    /// <summary>Two datasets that never have a row in common, even if this one is shuffled. Windows are split in time.</summary>
    /// <param name="share">The first one's share of the rows, such as 0.8.</param>
    /// <param name="seed">Chooses the rows, the same ones in each run.</param>
    /// <param name="shuffle">False gives the head and the tail.</param>
    public (Dataset First, Dataset Second) Split(double share, int seed = 0, bool shuffle = true) =>
        Py.CallUnrecorded<(Dataset, Dataset)>("datasets.split", [this, share], ("seed", seed), ("shuffle", shuffle));

    /// <summary>One epoch, as copies in .NET's memory.</summary>
    public IEnumerator<DatasetItem> GetEnumerator()
    {
        using Opaque reading = Py.CallUnrecorded<Opaque>("datasets.Reading", [this]);
        try
        {
            while (Py.CallUnrecorded<(string?, NDArray)[][]?>("datasets.Reading.next", [reading]) is { } parts)
            {
                yield return new(parts);
            }
        }
        finally
        {
            Py.CallUnrecorded<Nothing>("datasets.Reading.close", [reading]);
        }
    }

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

    /// <summary>For a call that outlives its caller, a reference that the caller cannot dispose.</summary>
    internal Handle Send(bool keep) => keep ? Py.Call<Opaque>("host.identity", this) : this;

    private static Dataset Make(string function, object?[] arguments, params (string, object?)[] named) =>
        Py.CallUnrecorded<Dataset>(function, arguments, named);

    private Dataset Step(string method, params (string, object?)[] named) => Make("datasets.step", [this, method], named);
}
