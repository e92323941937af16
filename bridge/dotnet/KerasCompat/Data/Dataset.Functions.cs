using System.Runtime.CompilerServices;
using Part = (string? Name, KerasCompat.Tensor Tensor)[];

namespace KerasCompat;

// A lambda that fits both a Tensor and a TensorGroup, such as x => x[0], takes the Tensor.
public sealed partial class Dataset
{
    /// <summary>Changes the inputs, and keeps the targets.</summary>
    /// <param name="function">It runs on placeholders, to build a graph, so it cannot read values.</param>
    /// <returns>A dataset of its results.</returns>
    /// <exception cref="ArgumentException">The items do not have the parts that the function takes, or it returns null.</exception>
    public Dataset Map(Func<Tensor, Tensor> function) => Mapped(Arguments.Required(function), 1, 1);

    /// <summary>Makes inputs and targets out of a dataset that has no targets.</summary>
    /// <inheritdoc cref="Map(Func{Tensor, Tensor})"/>
    public Dataset Map(Func<Tensor, (Tensor X, Tensor Y)> function) => Mapped(Arguments.Required(function), 1, 2);

    /// <summary>Changes the inputs and the targets.</summary>
    /// <inheritdoc cref="Map(Func{Tensor, Tensor})"/>
    public Dataset Map(Func<Tensor, Tensor, (Tensor X, Tensor Y)> function) => Mapped(Arguments.Required(function), 2, 2);

    /// <summary>Changes several or named inputs, and keeps the targets: <c>Map(x => x.With("age", x["age"] / 100))</c>.</summary>
    /// <inheritdoc cref="Map(Func{Tensor, Tensor})"/>
    [OverloadResolutionPriority(-1)]
    public Dataset Map(Func<TensorGroup, TensorGroup> function) => Mapped(OverGroups(function), 1, 1, inGroups: true);

    /// <summary>Makes several or named inputs and targets out of a dataset that has no targets.</summary>
    /// <inheritdoc cref="Map(Func{Tensor, Tensor})"/>
    [OverloadResolutionPriority(-1)]
    public Dataset Map(Func<TensorGroup, (TensorGroup X, TensorGroup Y)> function) => Mapped(OverGroups(function), 1, 2, inGroups: true);

    /// <summary>Changes several or named inputs and targets.</summary>
    /// <inheritdoc cref="Map(Func{Tensor, Tensor})"/>
    [OverloadResolutionPriority(-1)]
    public Dataset Map(Func<TensorGroup, TensorGroup, (TensorGroup X, TensorGroup Y)> function) => Mapped(OverGroups(function), 2, 2, inGroups: true);

    /// <summary>Makes inputs out of the inputs and the targets, and leaves no targets or weights: <c>Map((x, y) => x)</c>.</summary>
    /// <inheritdoc cref="Map(Func{Tensor, Tensor})"/>
    [OverloadResolutionPriority(-1)]
    public Dataset Map(Func<TensorGroup, TensorGroup, TensorGroup> function) => Mapped(OverGroups(function), 2, 1, inGroups: true);

    /// <summary>Keeps the items whose input passes a test.</summary>
    /// <param name="predicate">It gives one bool. It runs on placeholders, so it cannot read values.</param>
    /// <returns>A dataset of those items, whose <see cref="Length"/> is unknown.</returns>
    /// <exception cref="ArgumentException">The items do not have the parts that the test takes, or it does not give one bool.</exception>
    public Dataset Filter(Func<Tensor, Tensor> predicate) => Filtered(Arguments.Required(predicate), 1);

    /// <summary>Keeps the items whose input and target pass a test: <c>Filter((x, y) => y &lt; 2)</c>.</summary>
    /// <inheritdoc cref="Filter(Func{Tensor, Tensor})"/>
    public Dataset Filter(Func<Tensor, Tensor, Tensor> predicate) => Filtered(Arguments.Required(predicate), 2);

    /// <summary>Keeps the items whose several or named inputs pass a test.</summary>
    /// <inheritdoc cref="Filter(Func{Tensor, Tensor})"/>
    [OverloadResolutionPriority(-1)]
    public Dataset Filter(Func<TensorGroup, Tensor> predicate) => Filtered(OverGroups(predicate), 1, inGroups: true);

    /// <summary>Keeps the items whose several or named inputs and targets pass a test.</summary>
    /// <inheritdoc cref="Filter(Func{Tensor, Tensor})"/>
    [OverloadResolutionPriority(-1)]
    public Dataset Filter(Func<TensorGroup, TensorGroup, Tensor> predicate) => Filtered(OverGroups(predicate), 2, inGroups: true);

    private static Func<Part, T> OverGroups<T>(Func<TensorGroup, T> function)
    {
        ArgumentNullException.ThrowIfNull(function);
        return x => function(TensorGroup.Of(x));
    }

    private static Func<Part, Part, T> OverGroups<T>(Func<TensorGroup, TensorGroup, T> function)
    {
        ArgumentNullException.ThrowIfNull(function);
        return (x, y) => function(TensorGroup.Of(x), TensorGroup.Of(y));
    }

    private Dataset Mapped(Delegate function, int taken, int given, bool inGroups = false) =>
        Make("dataset_steps.map_parts", [this, function, taken, given, inGroups]);

    private Dataset Filtered(Delegate predicate, int taken, bool inGroups = false) => Make("dataset_steps.filter_items", [this, predicate, taken, inGroups]);
}
