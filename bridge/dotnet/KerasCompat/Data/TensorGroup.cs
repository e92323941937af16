using System.Runtime.CompilerServices;

namespace KerasCompat;

/// <summary>
/// The inputs or the targets of a dataset's item, in <c>Map</c> and <c>Filter</c>: one tensor, several in order, or several by name.
/// A function returns one as a tensor, as <c>[a, b]</c>, or as a dictionary.
/// </summary>
[CollectionBuilder(typeof(TensorGroup), nameof(Create))]
public sealed class TensorGroup : OneOrMany<Tensor>
{
    private TensorGroup(object value)
        : base(value)
    {
    }

    /// <summary>The tensors' names, in the order of their positions. Empty if they have none.</summary>
    public IReadOnlyList<string> Names => [.. ByName.Keys];

    private Dictionary<string, Tensor> ByName => Value as Dictionary<string, Tensor> ?? [];

    /// <summary>The tensor at a position.</summary>
    /// <param name="index">Its position, from 0.</param>
    /// <exception cref="ArgumentOutOfRangeException">There are not that many.</exception>
    public Tensor this[int index] =>
        this.ElementAtOrDefault(index) ?? throw new ArgumentOutOfRangeException(nameof(index), $"There is no tensor {index} among {this.Count()}.");

    /// <summary>The tensor of a name.</summary>
    /// <param name="name">Its name, exactly.</param>
    /// <exception cref="KeyNotFoundException">None has that name.</exception>
    public Tensor this[string name] =>
        ByName.GetValueOrDefault(name) ?? throw new KeyNotFoundException($"There is no \"{name}\". The names are: {string.Join(", ", Names)}.");

    /// <summary>One tensor.</summary>
    /// <param name="tensor">The tensor.</param>
    /// <returns>A group of it alone.</returns>
    public static implicit operator TensorGroup(Tensor tensor) => new(Arguments.Required(tensor));

    /// <summary>Several tensors, in order.</summary>
    /// <param name="tensors">The tensors.</param>
    /// <returns>A group of them.</returns>
    public static implicit operator TensorGroup(Tensor[] tensors) => Create(tensors);

    /// <summary>Several tensors, by name.</summary>
    /// <param name="tensors">The tensors, under the names of a model's inputs or outputs.</param>
    /// <returns>A group of them.</returns>
    public static implicit operator TensorGroup(Dictionary<string, Tensor> tensors) => new(tensors.ToDictionary());

    /// <summary>Several tensors, in order. It stands behind <c>[a, b]</c>.</summary>
    /// <param name="tensors">The tensors.</param>
    /// <returns>A group of them.</returns>
    public static TensorGroup Create(ReadOnlySpan<Tensor> tensors) => new(tensors is [Tensor only] ? only : tensors.ToArray());

    /// <summary>Replaces or adds one named tensor.</summary>
    /// <param name="name">Its name.</param>
    /// <param name="tensor">Its new value.</param>
    /// <returns>A copy of this group, with that change.</returns>
    /// <exception cref="InvalidOperationException">The tensors have no names.</exception>
    public TensorGroup With(string name, Tensor tensor) => ByName.Count > 0
        ? new Dictionary<string, Tensor>(ByName) { [name] = Arguments.Required(tensor) }
        : throw new InvalidOperationException("These tensors have no names. Return [a, b] or a dictionary.");

    internal static TensorGroup Of((string? Name, Tensor Tensor)[] tensors) => tensors is [(null, _), ..]
        ? Create(Array.ConvertAll(tensors, pair => pair.Tensor))
        : tensors.ToDictionary(pair => pair.Name!, pair => pair.Tensor);
}
