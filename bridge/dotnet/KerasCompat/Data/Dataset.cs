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
    /// <returns>A dataset of the same items.</returns>
    /// <exception cref="ArgumentException">The buffer size is under 1.</exception>
    public Dataset Shuffle(int? bufferSize = null, int? seed = null) => Step("shuffle", ("buffer_size", bufferSize), ("seed", seed));

    /// <summary>Rows joined into batches. The last may be short, unless it is dropped.</summary>
    /// <param name="batchSize">The rows in a batch.</param>
    /// <param name="dropRemainder">Whether to leave out a last batch that is short.</param>
    /// <returns>A dataset of batches.</returns>
    /// <exception cref="ArgumentException">The size is under 1.</exception>
    /// <exception cref="InvalidOperationException">It is in batches already.</exception>
    /// <example><code>
    /// using Dataset rows = Dataset.From(NDArray.Zeros((100, 4)), NDArray.Zeros(100));
    /// foreach (var (x, y) in rows.Shuffle().Map(x => x / 255).Batch(32))
    /// {
    ///     Console.WriteLine($"{x.Shape} {y.Shape}");
    /// }
    /// </code></example>
    public Dataset Batch(int batchSize, bool dropRemainder = false) => Make("datasets.batch", [this, batchSize, dropRemainder]);

    /// <summary>Rows of unequal lengths joined into batches, each padded at the end of every axis to its batch's longest.</summary>
    /// <param name="batchSize">The rows in a batch.</param>
    /// <param name="padValue">What inputs are padded with. Text gets "", and weights 0.</param>
    /// <param name="targetPadValue">What targets are padded with, such as a loss's <c>ignoreClass</c>.</param>
    /// <param name="dropRemainder">Whether to leave out batches that are short.</param>
    /// <returns>A dataset of batches.</returns>
    /// <exception cref="ArgumentException">A size or a boundary is out of range, or a dtype cannot hold its padding.</exception>
    /// <exception cref="InvalidOperationException">It is in batches already.</exception>
    public Dataset PaddedBatch(int batchSize, double padValue = 0, double targetPadValue = 0, bool dropRemainder = false) =>
        Make("dataset_steps.padded_batch", [this, batchSize, new[] { padValue, targetPadValue }, dropRemainder]);

    /// <summary>Padded batches of rows whose inputs are about as long, which wastes less on padding. It changes the rows' order.</summary>
    /// <param name="boundaries">The lengths at which a new bucket begins: <c>[10, 50]</c> gives under 10, under 50, and the rest.</param>
    /// <param name="batchSize">The rows in a batch.</param>
    /// <param name="padValue">What inputs are padded with. Text gets "", and weights 0.</param>
    /// <param name="targetPadValue">What targets are padded with.</param>
    /// <param name="dropRemainder">Whether to leave out each bucket's last batch if it is short.</param>
    /// <inheritdoc cref="PaddedBatch"/>
    public Dataset BucketByLength(Ints boundaries, int batchSize, double padValue = 0, double targetPadValue = 0, bool dropRemainder = false) =>
        Make("dataset_steps.bucketed", [this, boundaries.ToArray(), batchSize, new[] { padValue, targetPadValue }, dropRemainder]);

    /// <summary>Takes each item apart along its first axis.</summary>
    /// <returns>A dataset of rows.</returns>
    /// <exception cref="ArgumentException">A part of the items has no axes.</exception>
    public Dataset Unbatch() => Make("dataset_steps.unbatch", [this]);

    /// <summary>Leaves out items at the start.</summary>
    /// <param name="count">How many.</param>
    /// <returns>A dataset of the rest.</returns>
    public Dataset Skip(int count) => Make("dataset_steps.skip", [this, count]);

    /// <summary>One of the named inputs, with the targets.</summary>
    /// <param name="name">Its name, in any letter case.</param>
    /// <returns>A dataset with that input alone.</returns>
    /// <exception cref="ArgumentException">No input has that name.</exception>
    public Dataset Column(string name) => Make("datasets.column", [this, Arguments.Required(name)]);

    /// <summary>Keeps the items of the first whole epoch in memory. Shuffle and augment after it, not before.</summary>
    /// <returns>A dataset of the same items.</returns>
    public Dataset Cache() => Step("cache");

    /// <summary>Prepares items in the background: this many ahead or, left out, as many as TensorFlow finds useful.</summary>
    /// <param name="bufferSize">How many items to keep ready.</param>
    /// <returns>A dataset of the same items.</returns>
    /// <exception cref="ArgumentException">The buffer size is under 1.</exception>
    public Dataset Prefetch(int? bufferSize = null) => Step("prefetch", ("buffer_size", bufferSize));

    /// <summary>At most this many items, from the start.</summary>
    /// <param name="count">How many.</param>
    /// <returns>A dataset of those items.</returns>
    /// <exception cref="ArgumentException">The count is under 1.</exception>
    public Dataset Take(int count) => Step("take", ("count", count));

    /// <summary>The items this many times over or, left out, without end.</summary>
    /// <param name="count">How many times.</param>
    /// <returns>A longer dataset.</returns>
    /// <exception cref="ArgumentException">The count is under 1.</exception>
    public Dataset Repeat(int? count = null) => Step("repeat", ("count", count));

    /// <summary>Two datasets that never have a row in common, even if this one is shuffled. Windows are split in time.</summary>
    /// <param name="share">The first one's share of the rows, such as 0.8.</param>
    /// <param name="seed">Chooses the rows, the same ones in each run.</param>
    /// <param name="shuffle">False gives the head and the tail.</param>
    /// <returns>The part with that share, and the rest.</returns>
    /// <exception cref="ArgumentException">A part would be empty, or Take, Skip or Repeat came before.</exception>
    public (Dataset First, Dataset Second) Split(double share, int seed = 0, bool shuffle = true) =>
        Py.CallUnrecorded<(Dataset, Dataset)>("datasets.split", [this, share], ("seed", seed), ("shuffle", shuffle));

    /// <summary>Writes a <c>tf.train.Example</c> for each row, which <see cref="FromTFRecords"/> reads back as it was.</summary>
    /// <param name="path">The file, which appears whole or not at all. It is compressed if its name ends in <c>.gz</c>.</param>
    /// <exception cref="ArgumentException">The dataset is empty or endless.</exception>
    /// <exception cref="IOException">The file cannot be written.</exception>
    public void SaveTFRecords(string path) => Py.CallUnrecorded<Nothing>("dataset_steps.save_tfrecords", [this, Arguments.Required(path)]);

    /// <summary>One epoch, as copies in .NET's memory.</summary>
    /// <returns>An enumerator of the rows or batches.</returns>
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

    private static Dataset Make(string function, object?[] arguments, params (string, object?)[] named) =>
        Py.CallUnrecorded<Dataset>(function, arguments, named);

    private Dataset Step(string method, params (string, object?)[] named) => Make("datasets.step", [this, method], named);
}
