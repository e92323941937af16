using System.Globalization;

namespace KerasCompat;

/// <summary>Where an array's elements lie in its flat storage. Every view is a change of layout.</summary>
internal sealed class Layout
{
    public Layout(int[] dimensions, int[] strides, int offset)
    {
        Dimensions = dimensions;
        Strides = strides;
        Size = Count(dimensions);
        Offset = Size == 0 ? 0 : offset;
        int[] rowMajor = RowMajorStrides(dimensions);
        IsContiguous = Size == 0 || Enumerable.Range(0, Rank).All(axis => dimensions[axis] == 1 || strides[axis] == rowMajor[axis]);
    }

    public int[] Dimensions { get; }

    public int[] Strides { get; }

    public int Offset { get; }

    public int Size { get; }

    public bool IsContiguous { get; }

    public int Rank => Dimensions.Length;

    public static Layout RowMajor(ReadOnlySpan<int> dimensions, int offset = 0) =>
        new(dimensions.ToArray(), RowMajorStrides(dimensions), offset);

    /// <summary>The dimensions, with a -1 among them replaced by whatever makes them hold <paramref name="size"/> elements.</summary>
    public static int[] Fit(ReadOnlySpan<int> dimensions, int size)
    {
        int[] fitted = dimensions.ToArray();
        int unknown = dimensions.IndexOf(-1);
        if (unknown >= 0 && dimensions.Count(-1) == 1)
        {
            fitted[unknown] = 1;
            fitted[unknown] = Count(fitted) == 0 ? -1 : size / Count(fitted);
        }

        return fitted.All(length => length >= 0) && Count(fitted) == size
            ? fitted
            : throw new ArgumentException($"{size} elements do not fill the shape {Describe(dimensions)}.");
    }

    public static string Describe(ReadOnlySpan<int> dimensions) =>
        $"({string.Join(", ", dimensions.ToArray().Select(length => length.ToString(CultureInfo.InvariantCulture)))}{(dimensions.Length == 1 ? "," : "")})";

    /// <summary>The position of the first element of each run along the last axis, in row-major order.</summary>
    public IEnumerable<int> RowStarts()
    {
        int[] counters = new int[Rank];
        int position = Offset;
        for (int row = Size == 0 ? 0 : Size / Dimensions[^1]; row > 0; row--)
        {
            yield return position;
            for (int axis = Rank - 2; axis >= 0; axis--)
            {
                position += Strides[axis];
                if (++counters[axis] < Dimensions[axis])
                {
                    break;
                }

                position -= Strides[axis] * Dimensions[axis];
                counters[axis] = 0;
            }
        }
    }

    public int Axis(int axis) =>
        axis >= -Rank && axis < Rank
            ? (axis + Rank) % Rank
            : throw new ArgumentOutOfRangeException(nameof(axis), $"The shape {Describe(Dimensions)} has no axis {axis}.");

    public Layout Select(ReadOnlySpan<Slice> slices)
    {
        int consumed = slices.ToArray().Count(slice => slice.Kind is SliceKind.Index or SliceKind.Range);
        if (consumed > Rank || slices.ToArray().Count(slice => slice.Kind == SliceKind.Ellipsis) > 1)
        {
            throw new ArgumentException($"Too many indices for the shape {Describe(Dimensions)}.");
        }

        List<(int Length, int Stride)> axes = [];
        int offset = Offset, axis = 0;
        foreach (Slice slice in slices)
        {
            switch (slice.Kind)
            {
                case SliceKind.NewAxis:
                    axes.Add((1, 0));
                    break;
                case SliceKind.Ellipsis:
                    Keep(Rank - consumed);
                    break;
                case SliceKind.Index:
                    offset += slice.Position(Dimensions[axis], axis) * Strides[axis++];
                    break;
                default:
                    (int start, int count, int step) = slice.Span(Dimensions[axis]);
                    offset += start * Strides[axis];
                    axes.Add((count, step * Strides[axis++]));
                    break;
            }
        }

        Keep(Rank - axis);
        return new([.. axes.Select(kept => kept.Length)], [.. axes.Select(kept => kept.Stride)], offset);

        void Keep(int count)
        {
            for (int end = axis + count; axis < end; axis++)
            {
                axes.Add((Dimensions[axis], Strides[axis]));
            }
        }
    }

    public Layout Transpose(ReadOnlySpan<int> axes)
    {
        int[] order = axes.IsEmpty ? [.. Enumerable.Range(0, Rank).Reverse()] : Array.ConvertAll(axes.ToArray(), Axis);
        return order.Length == Rank && order.Distinct().Count() == Rank
            ? new([.. order.Select(axis => Dimensions[axis])], [.. order.Select(axis => Strides[axis])], Offset)
            : throw new ArgumentException($"Expected each of the {Rank} axes once. Received: {Describe(axes)}.");
    }

    /// <summary>Null if no strides can walk these elements in the new shape.</summary>
    public Layout? Reshape(int[] dimensions)
    {
        if (IsContiguous)
        {
            return RowMajor(dimensions, Offset);
        }

        // From the last axis: each new axis takes its share of an evenly spaced run of old ones.
        int[] old = [.. Enumerable.Range(0, Rank).Where(axis => Dimensions[axis] != 1)];
        int[] strides = new int[dimensions.Length];
        int next = old.Length - 1, left = 1, stride = 0;
        for (int axis = dimensions.Length - 1; axis >= 0; axis--)
        {
            while (left % dimensions[axis] != 0)
            {
                if (left == 1)
                {
                    stride = Strides[old[next]];
                }
                else if (Strides[old[next]] != stride * left)
                {
                    return null;
                }

                left *= Dimensions[old[next--]];
            }

            strides[axis] = stride;
            stride *= dimensions[axis];
            left /= dimensions[axis];
        }

        return new(dimensions, strides, Offset);
    }

    public Layout BroadcastTo(int[] dimensions)
    {
        int[] strides = new int[dimensions.Length];
        for (int fromEnd = 1; fromEnd <= Rank; fromEnd++)
        {
            if (fromEnd <= dimensions.Length && Dimensions[^fromEnd] == dimensions[^fromEnd])
            {
                strides[^fromEnd] = Strides[^fromEnd];
            }
            else if (Dimensions[^fromEnd] != 1)
            {
                throw new ArgumentException($"The shape {Describe(Dimensions)} does not broadcast to {Describe(dimensions)}.");
            }
        }

        return new(dimensions, strides, Offset);
    }

    private static int Count(ReadOnlySpan<int> dimensions)
    {
        long count = dimensions.Contains(0) ? 0 : 1;
        foreach (int length in dimensions)
        {
            count *= length;
            if (length < 0 || count > Array.MaxLength)
            {
                throw new ArgumentException(
                    $"Expected dimensions of 0 or more, for at most {Array.MaxLength} elements. Received: {Describe(dimensions)}.");
            }
        }

        return (int)count;
    }

    private static int[] RowMajorStrides(ReadOnlySpan<int> dimensions)
    {
        int[] strides = new int[dimensions.Length];
        for (int axis = dimensions.Length - 1, stride = 1; axis >= 0; stride *= dimensions[axis--])
        {
            strides[axis] = stride;
        }

        return strides;
    }
}
