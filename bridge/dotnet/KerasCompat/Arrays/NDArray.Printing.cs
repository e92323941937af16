namespace KerasCompat;

public sealed partial class NDArray
{
    private const int MostPrinted = 1000;
    private const int EdgeItems = 3;

    /// <summary>Laid out as NumPy prints an array. Past 1,000 elements only the edges are shown.</summary>
    /// <returns>The elements, in nested brackets.</returns>
    public override string ToString() =>
        Size == 0 ? "[]" : Print(0, Layout.Offset, Shown(0, Layout.Offset).Max(position => Format(position).Length));

    private string Format(int position) => DType.Elements.Format(Storage, position);

    /// <summary>The storage position of each printed entry along an axis, with null for the gap.</summary>
    private IEnumerable<int?> Entries(int axis, int start)
    {
        int length = Layout.Dimensions[axis];
        return Size > MostPrinted && length > 2 * EdgeItems
            ? [.. Run(0, EdgeItems), null, .. Run(length - EdgeItems, EdgeItems)]
            : Run(0, length);

        IEnumerable<int?> Run(int first, int count) => Enumerable.Range(first, count).Select(i => (int?)(start + (i * Layout.Strides[axis])));
    }

    private IEnumerable<int> Shown(int axis, int start) =>
        axis == Rank ? [start] : Entries(axis, start).OfType<int>().SelectMany(position => Shown(axis + 1, position));

    private string Print(int axis, int start, int width)
    {
        if (axis == Rank)
        {
            return DType == DType.String ? Format(start) : Format(start).PadLeft(width);
        }

        string separator = axis == Rank - 1 ? " " : new string('\n', Rank - axis - 1) + new string(' ', axis + 1);
        return $"[{string.Join(separator, Entries(axis, start).Select(position => position is int at ? Print(axis + 1, at, width) : "..."))}]";
    }
}
