using System.Text.Json;

namespace KerasCompat;

/// <summary>A value for every code point, as the export found it in the tokenizers library.</summary>
internal sealed class CodeTable<T>
{
    private readonly int[] starts;
    private readonly T[] values, ascii;

    public CodeTable(JsonElement table, Func<JsonElement, T> read)
    {
        starts = table.GetProperty("starts").Integers();
        values = [.. table.GetProperty("values").EnumerateArray().Select(read)];
        ascii = starts is [0, ..] && starts.Length == values.Length ? [.. Enumerable.Range(0, 128).Select(Find)] : throw new FormatException("A table has gaps");
    }

    public T this[int code] => code < ascii.Length ? ascii[code] : Find(code);

    private T Find(int code)
    {
        int found = Array.BinarySearch(starts, code);
        return values[found >= 0 ? found : ~found - 1];
    }
}
