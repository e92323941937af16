using System.Runtime.CompilerServices;

namespace KerasCompat;

public sealed partial class NDArray
{
    /// <summary>A view of part of the array. Assigning to it copies the value in, broadcast as in NumPy.</summary>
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
    public NDArray Reshape(params ReadOnlySpan<int> shape)
    {
        int[] dimensions = Layout.Fit(shape, Size);
        return Layout.Reshape(dimensions) is Layout layout ? new(DType, Storage, layout) : Copy().Reshape(dimensions);
    }

    /// <inheritdoc cref="Reshape(ReadOnlySpan{int})"/>
    [OverloadResolutionPriority(-1)]
    public NDArray Reshape(Shape shape) => Reshape(shape.ToArray());

    /// <summary>A view with the axes in this order, or reversed if none is given.</summary>
    public NDArray Transpose(params ReadOnlySpan<int> axes) => new(DType, Storage, Layout.Transpose(axes));

    /// <summary>A copy of these positions along the first axis, such as a shuffled batch.</summary>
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
