using System.Numerics;

namespace KerasCompat;

public sealed partial class NDArray : IEquatable<NDArray>
{
    /// <summary><see cref="Equals(NDArray)"/>, safe for null. For an elementwise result use <c>Ops.Equal</c>.</summary>
    /// <param name="left">One array.</param>
    /// <param name="right">The other.</param>
    public static bool operator ==(NDArray? left, NDArray? right) => left?.Equals(right) ?? right is null;

    /// <summary>The opposite of <c>==</c>.</summary>
    /// <param name="left">One array.</param>
    /// <param name="right">The other.</param>
    public static bool operator !=(NDArray? left, NDArray? right) => !(left == right);

    /// <summary>Whether the dtype, the shape and every element agree exactly. NaN equals NaN, and 0.0 equals -0.0.</summary>
    /// <param name="other">The array to compare with.</param>
    /// <returns>True if they are equal.</returns>
    public bool Equals(NDArray? other) =>
        other is not null && DType == other.DType && Shape == other.Shape && DType.Elements.AllEqual(Flat(), other.Flat());

    /// <summary>
    /// Compares with an NDArray; with a flat array of the same type, in row-major order whatever the
    /// shape; with a rectangular array of the same type and shape; or, if this array has one element,
    /// with a number, bool or string. Anything else is unequal.
    /// </summary>
    /// <param name="obj">The value to compare with.</param>
    /// <returns>True if they are equal.</returns>
    public override bool Equals(object? obj) => obj switch
    {
        null => false,
        NDArray other => Equals(other),
        // By its element type, since the runtime lets an int[] pass for a uint[].
        Array array when array.GetType().GetElementType() != DType.Elements.Type => false,
        Array array when DType == DType.String && array.Cast<string?>().Contains(null) => false,
        Array { Rank: 1 } flat => DType.Elements.AllEqual(Flat(), From(flat).Storage),
        Array rectangular => Equals(From(rectangular)),
        _ => Size == 1 && DType.Elements.Matches(Storage, Layout.Offset, obj),
    };

    /// <summary>Covers the dtype and the shape only, since elements can change.</summary>
    /// <returns>The same number for equal arrays.</returns>
    public override int GetHashCode() => HashCode.Combine(DType, Shape);

    /// <summary>
    /// Whether the shapes agree and each element is within <c>atol + rtol * |other|</c> of the other's.
    /// The dtypes may differ.
    /// </summary>
    /// <param name="other">The array to compare with.</param>
    /// <param name="rtol">The tolerance, as a share of the other's element.</param>
    /// <param name="atol">The tolerance that is added to that.</param>
    /// <param name="equalNan">Whether two NaNs count as close.</param>
    /// <returns>True if all are close.</returns>
    public bool AllClose(NDArray other, double rtol = 1e-5, double atol = 1e-8, bool equalNan = false)
    {
        ArgumentNullException.ThrowIfNull(other);
        return Shape == other.Shape && Widened().Zip(other.Widened()).All(pair => Close(pair.First, pair.Second));

        bool Close(Complex a, Complex b) =>
            Complex.IsFinite(a) && Complex.IsFinite(b)
                ? (a - b).Magnitude <= atol + (rtol * b.Magnitude)
                : a == b || (equalNan && Complex.IsNaN(a) && Complex.IsNaN(b));
    }

    private Complex[] Widened() => (Complex[])Cast(DType.Complex128).Storage;
}
