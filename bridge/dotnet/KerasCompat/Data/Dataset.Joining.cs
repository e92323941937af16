namespace KerasCompat;

// Zip is static, so that dataset.Zip(other) stays LINQ's.
public sealed partial class Dataset
{
    /// <summary>Pairs each item of one dataset, as the input, with the same item of another, as the target.</summary>
    /// <param name="inputs">A dataset without targets.</param>
    /// <param name="targets">Another, as long or endless.</param>
    /// <returns>A dataset of the pairs. Shuffle it, and not its parts, to keep them paired.</returns>
    /// <exception cref="ArgumentException">A dataset has targets, their known lengths differ, or only some are in batches.</exception>
    public static Dataset Zip(Dataset inputs, Dataset targets) => Zipped(Arguments.Required(inputs), Arguments.Required(targets));

    /// <summary>Takes each of a model's inputs from a dataset of its own: <c>Dataset.Zip([left, right], labels)</c>.</summary>
    /// <param name="inputs">Datasets without targets, in the order of the model's inputs.</param>
    /// <param name="targets">The targets, if there are any.</param>
    /// <inheritdoc cref="Zip(Dataset, Dataset)"/>
    public static Dataset Zip(IReadOnlyList<Dataset> inputs, Dataset? targets = null) => Zipped(inputs.ToArray(), targets);

    /// <summary>Takes each of a model's named inputs from a dataset of its own.</summary>
    /// <param name="inputs">Datasets without targets, under the names of the model's inputs.</param>
    /// <param name="targets">The targets, if there are any.</param>
    /// <inheritdoc cref="Zip(Dataset, Dataset)"/>
    public static Dataset Zip(IReadOnlyDictionary<string, Dataset> inputs, Dataset? targets = null) => Zipped(inputs.ToDictionary(), targets);

    /// <summary>This dataset's items, then another's.</summary>
    /// <param name="second">A dataset with the same parts and dtypes.</param>
    /// <returns>A dataset of both. Its <see cref="Split"/> divides each of the two.</returns>
    /// <exception cref="ArgumentException">Their parts, dtypes or class names differ, only one is in batches, or this one is endless.</exception>
    public Dataset Concat(Dataset second) => Make("dataset_steps.concat", [this, Arguments.Required(second)]);

    private static Dataset Zipped(object inputs, Dataset? targets) => Make("dataset_steps.zip_plans", [inputs, targets]);
}
