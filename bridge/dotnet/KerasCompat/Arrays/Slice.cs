namespace KerasCompat;

internal enum SliceKind
{
    Range,
    Index,
    NewAxis,
    Ellipsis,
}

/// <summary>
/// One position in an index: <c>2</c>, <c>-1</c> or <c>^1</c> drops an axis; <c>1..^1</c> and
/// <c>new Slice(step: -1)</c> keep it. As in NumPy, a range is clipped to the axis.
/// </summary>
public readonly struct Slice : IArgument
{
    private readonly int? start;
    private readonly int? stop;
    private readonly int? step;

    /// <summary>Python's <c>start:stop:step</c>. Negative positions count from the end.</summary>
    /// <param name="start">The first position. Left out, it is the end from which the steps lead.</param>
    /// <param name="stop">The position before which it ends. Left out, it runs through the axis.</param>
    /// <param name="step">The distance between positions. A negative one runs backwards.</param>
    /// <exception cref="ArgumentOutOfRangeException">The step is 0.</exception>
    public Slice(int? start = null, int? stop = null, int step = 1)
    {
        ArgumentOutOfRangeException.ThrowIfZero(step);
        (this.start, this.stop, this.step) = (start, stop, step);
    }

    private Slice(SliceKind kind, int position) => (Kind, start) = (kind, position);

    /// <summary>Inserts an axis of length 1.</summary>
    public static Slice NewAxis => new(SliceKind.NewAxis, 0);

    /// <summary>Stands for all the axes that are not otherwise indexed.</summary>
    public static Slice Ellipsis => new(SliceKind.Ellipsis, 0);

    object? IArgument.Value => Kind switch
    {
        SliceKind.Index => start,
        SliceKind.Range => (start, stop, step),
        SliceKind.Ellipsis => "...",
        _ => null,
    };

    internal SliceKind Kind { get; }

    /// <summary>One position. A negative one counts from the end.</summary>
    /// <param name="position">The position on the axis.</param>
    public static implicit operator Slice(int position) => new(SliceKind.Index, position);

    /// <summary>One position.</summary>
    /// <param name="position">The position on the axis.</param>
    public static implicit operator Slice(Index position) => Signed(position);

    /// <summary>A range of positions.</summary>
    /// <param name="range">The positions to keep.</param>
    public static implicit operator Slice(Range range) => new(Signed(range.Start), Signed(range.End));

    internal int Position(int length, int axis) =>
        start >= -length && start < length
            ? start.Value + (start < 0 ? length : 0)
            : throw new ArgumentOutOfRangeException(
                null, $"Index {(start == int.MaxValue ? "^0" : start)} is outside axis {axis}, of length {length}.");

    internal (int Start, int Count, int Step) Span(int length)
    {
        int by = step ?? 1;
        (int low, int high) = by > 0 ? (0, length) : (-1, length - 1);
        int first = Clip(start) ?? (by > 0 ? low : high), end = Clip(stop) ?? (by > 0 ? high : low);
        int count = (int)Math.Max(0, ((long)end - first + by - Math.Sign(by)) / by);
        return (first, count, count > 1 ? by : 1);

        int? Clip(int? position) => position is int at ? Math.Clamp(at < 0 ? at + length : at, low, high) : null;
    }

    private static int Signed(Index index) => !index.IsFromEnd ? index.Value : index.Value == 0 ? int.MaxValue : -index.Value;
}
