using System.Collections;
using System.Runtime.CompilerServices;

namespace KerasCompat;

/// <summary>
/// The length of each axis, written <c>(5, 2)</c> or <c>[null, 4]</c>. A length that is not
/// known, such as a symbolic tensor's batch size, reads as <see cref="Unknown"/>.
/// </summary>
[CollectionBuilder(typeof(Shape), nameof(Create))]
public sealed class Shape : IEquatable<Shape>, IEnumerable<int?>, IArgument
{
    /// <summary>The length of an axis that can vary.</summary>
    public const int Unknown = -1;

    private readonly int[] dimensions;

    /// <summary>A shape of these lengths.</summary>
    /// <param name="dimensions">The length of each axis.</param>
    public Shape(params ReadOnlySpan<int> dimensions)
    {
        this.dimensions = dimensions.ToArray();
        if (dimensions.ContainsAnyExceptInRange(Unknown, int.MaxValue))
        {
            throw new ArgumentException($"A shape has no negative lengths. Received: {Layout.Describe(dimensions)}.");
        }
    }

    /// <summary>The number of axes.</summary>
    public int Rank => dimensions.Length;

    object? IArgument.Value => new AsTuple(this.ToArray<int?>());

    /// <summary>The length of an axis. A negative axis counts from the end.</summary>
    /// <param name="axis">The axis, counted from 0.</param>
    /// <exception cref="ArgumentOutOfRangeException">There is no such axis.</exception>
    public int this[int axis] =>
        axis >= -Rank && axis < Rank
            ? dimensions[(axis + Rank) % Rank]
            : throw new ArgumentOutOfRangeException(nameof(axis), $"The shape {this} has no axis {axis}.");

    /// <summary>The length of an axis.</summary>
    /// <param name="axis">The axis, counted from 0.</param>
    /// <exception cref="ArgumentOutOfRangeException">There is no such axis.</exception>
    public int this[Index axis] => this[axis.IsFromEnd && axis.Value > 0 ? -axis.Value : axis.GetOffset(Rank)];

    /// <summary>Some of the axes.</summary>
    /// <param name="axes">The range of axes to keep.</param>
    public Shape this[Range axes] => new(dimensions.AsSpan(axes));

    /// <summary>A shape with one axis.</summary>
    /// <param name="length">The axis's length.</param>
    public static implicit operator Shape(int length) => new(length);

    /// <summary>A shape of these lengths.</summary>
    /// <param name="dimensions">The length of each axis.</param>
    public static implicit operator Shape(int[] dimensions) => new(dimensions);

    /// <summary>A shape of these lengths.</summary>
    /// <param name="value">The length of each axis, with null for an unknown one.</param>
    public static implicit operator Shape((int?, int?) value) => [value.Item1, value.Item2];

    /// <summary>A shape of these lengths.</summary>
    /// <param name="value">The length of each axis, with null for an unknown one.</param>
    public static implicit operator Shape((int?, int?, int?) value) => [value.Item1, value.Item2, value.Item3];

    /// <summary>A shape of these lengths.</summary>
    /// <param name="value">The length of each axis, with null for an unknown one.</param>
    public static implicit operator Shape((int?, int?, int?, int?) value) => [value.Item1, value.Item2, value.Item3, value.Item4];

    /// <summary>A shape of these lengths.</summary>
    /// <param name="value">The length of each axis, with null for an unknown one.</param>
    public static implicit operator Shape((int?, int?, int?, int?, int?) value) => [value.Item1, value.Item2, value.Item3, value.Item4, value.Item5];

    /// <summary>A shape of these lengths.</summary>
    /// <param name="value">The length of each axis, with null for an unknown one.</param>
    public static implicit operator Shape((int?, int?, int?, int?, int?, int?) value) => [value.Item1, value.Item2, value.Item3, value.Item4, value.Item5, value.Item6];

    /// <summary>Whether the lengths agree.</summary>
    /// <param name="left">One shape.</param>
    /// <param name="right">The other.</param>
    public static bool operator ==(Shape? left, Shape? right) => Equals(left, right);

    /// <summary>Whether any length differs.</summary>
    /// <param name="left">One shape.</param>
    /// <param name="right">The other.</param>
    public static bool operator !=(Shape? left, Shape? right) => !Equals(left, right);

    /// <summary>A shape of these lengths, with null for an unknown one.</summary>
    /// <param name="dimensions">The length of each axis.</param>
    /// <returns>The shape.</returns>
    /// <exception cref="ArgumentException">A length is below -1.</exception>
    public static Shape Create(ReadOnlySpan<int?> dimensions) => new(Array.ConvertAll(dimensions.ToArray(), length => length ?? Unknown));

    /// <summary>A copy of the lengths.</summary>
    /// <returns>A length for each axis, with -1 for an unknown one.</returns>
    public int[] ToArray() => [.. dimensions];

    /// <inheritdoc/>
    public bool Equals(Shape? other) => other is not null && dimensions.AsSpan().SequenceEqual(other.dimensions);

    /// <summary>Whether the other is a shape, or a tuple, of the same lengths.</summary>
    /// <param name="obj">The value to compare with.</param>
    /// <returns>True if the lengths agree.</returns>
    public override bool Equals(object? obj) =>
        obj is ITuple tuple
            ? tuple.Length == Rank && this.Index().All(axis => Equals(tuple[axis.Index], axis.Item))
            : Equals(obj as Shape);

    /// <inheritdoc/>
    public override int GetHashCode() => dimensions.Aggregate(Rank, HashCode.Combine);

    /// <summary>The lengths, with null for an unknown one.</summary>
    /// <returns>The lengths, from the first axis.</returns>
    public IEnumerator<int?> GetEnumerator() => dimensions.Select(length => length == Unknown ? null : (int?)length).GetEnumerator();

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

    /// <summary>As Python prints it: <c>(None, 4)</c>.</summary>
    /// <returns>The lengths, in brackets.</returns>
    public override string ToString() => Layout.Describe(dimensions).Replace("-1", "None");
}
