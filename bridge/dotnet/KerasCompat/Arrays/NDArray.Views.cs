using System.Runtime.CompilerServices;

namespace KerasCompat;

public sealed partial class NDArray
{
    /// <summary>A view of part of the array. Assigning to it copies the value in, broadcast as in NumPy.</summary>
    /// <param name="slices">A position or a range for each axis, from the first.</param>
    /// <exception cref="InvalidCastException">An assigned value has another dtype.</exception>
    /// <exception cref="ArgumentOutOfRangeException">A position is outside its axis.</exception>
    [IndexerName("Part")]
    public NDArray this[params ReadOnlySpan<Slice> slices]
    {
        get => new(DType, Storage, Layout.Select(slices));
        set => this[slices].CopyFrom(value);
    }

    /// <summary>
    /// A view in another shape, of which one length may be -1. As in NumPy it is a copy only where
    /// no view can exist, such as a transposed matrix made flat.
    /// </summary>
    /// <param name="shape">The new length of each axis.</param>
    /// <returns>The same elements, in row-major order.</returns>
    /// <exception cref="ArgumentException">The shape holds another number of elements.</exception>
    public NDArray Reshape(params ReadOnlySpan<int> shape)
    {
        int[] dimensions = Layout.Fit(shape, Size);
        return Layout.Reshape(dimensions) is Layout layout ? new(DType, Storage, layout) : Copy().Reshape(dimensions);
    }

    /// <inheritdoc cref="Reshape(ReadOnlySpan{int})"/>
    [OverloadResolutionPriority(-1)]
    public NDArray Reshape(Shape shape) => Reshape(shape.ToArray());

    /// <summary>A view with the axes in this order, or reversed if none is given.</summary>
    /// <param name="axes">For each axis of the result, the axis that it is here.</param>
    /// <returns>A view of the same memory.</returns>
    /// <exception cref="ArgumentException">The axes are not each given once.</exception>
    public NDArray Transpose(params ReadOnlySpan<int> axes) => new(DType, Storage, Layout.Transpose(axes));

    /// <summary>A copy of these positions along the first axis, such as a shuffled batch.</summary>
    /// <param name="positions">The rows to take, which may repeat.</param>
    /// <returns>One row for each position.</returns>
    /// <exception cref="ArgumentOutOfRangeException">A position is outside the axis.</exception>
    public NDArray Take(ReadOnlySpan<int> positions)
    {
        NDArray taken = Zeros(new Shape([positions.Length, .. Layout.Dimensions[(Layout.Axis(0) + 1)..]]), DType);
        for (int i = 0; i < positions.Length; i++)
        {
            taken[i] = this[positions[i]];
        }

        return taken;
    }

    /// <summary>Sets every element. A number is converted if the array can hold it: <c>array[.., 1].Fill(1)</c>.</summary>
    /// <param name="value">The new value of every element.</param>
    /// <exception cref="ArgumentException">The array's type cannot hold the value.</exception>
    public void Fill<T>(T value)
    {
        NDArray converted = Scalar(value).Cast(DType);
        CopyFrom(converted.Equals(value) ? converted : throw new ArgumentException($"An array of {DType} cannot hold {value}."));
    }

    private void CopyFrom(NDArray value)
    {
        ArgumentNullException.ThrowIfNull(value);
        if (value.DType != DType)
        {
            throw new InvalidCastException($"Cannot assign {value.DType} to {DType}. Call Cast(\"{DType}\") on the value, or use Fill for one number.");
        }

        NDArray source = value.Storage == Storage ? value.Copy() : value;
        DType.Elements.Copy(source.Storage, source.Layout.BroadcastTo(Layout.Dimensions), Storage, Layout);
    }
}
