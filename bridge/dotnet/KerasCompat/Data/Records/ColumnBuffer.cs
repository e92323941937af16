using System.Runtime.CompilerServices;
using System.Text;

namespace KerasCompat;

/// <summary>A column that grows by a value at a time, laid out as Arrow has it, so that Python need not copy it.</summary>
internal abstract class ColumnBuffer
{
    /// <summary>The values, where there are gaps, and for texts where each ends and their bytes.</summary>
    public abstract (Borrowed Values, Borrowed? Gaps, Borrowed[]? Pool) Send();

    protected static Borrowed Lend<T>(T[] items, int count) => new(new NDArray(DType.Of<T>(), items, Layout.RowMajor([count])));

    protected static void Grow<T>(ref T[] items, long needed)
    {
        if (needed > Array.MaxLength)
        {
            throw new ArgumentException($"A column holds at most {Array.MaxLength:N0} values, or bytes of text.");
        }

        Array.Resize(ref items, (int)Math.Clamp(2L * items.Length, needed, Array.MaxLength));
    }
}

internal sealed class ValueBuffer<T>(int capacity) : ColumnBuffer
    where T : unmanaged
{
    private T[] items = GC.AllocateUninitializedArray<T>(capacity);
    private bool[]? gaps;
    private int count;

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public void Add(T value)
    {
        if (count == items.Length)
        {
            Enlarge();
        }

        items[count++] = value;
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public void AddGap()
    {
        Add(default);
        (gaps ??= new bool[items.Length])[count - 1] = true;
    }

    public override (Borrowed Values, Borrowed? Gaps, Borrowed[]? Pool) Send() => (Lend(items, count), gaps is null ? null : Lend(gaps, count), null);

    private void Enlarge()
    {
        Grow(ref items, count + 1L);
        if (gaps is not null)
        {
            Array.Resize(ref gaps, items.Length);
        }
    }
}

/// <summary>A pool of texts, and each row's place in it. One that was seen lately is not pooled again, which is most of a category's.</summary>
internal sealed class TextBuffer : ColumnBuffer
{
    private const int UsualBytes = 16, Remembered = 256;

    private readonly (string? Text, int Place)[] recent = new (string?, int)[Remembered];
    private readonly ValueBuffer<int> places;
    private readonly ValueBuffer<long> ends;
    private byte[] bytes;
    private int length, pooled;

    public TextBuffer(int capacity)
    {
        (places, ends) = (new(capacity), new(capacity + 2));
        bytes = GC.AllocateUninitializedArray<byte>((int)Math.Min((long)capacity * UsualBytes, Array.MaxLength));
        ends.Add(0);
        Pool(""); // place 0, for gaps
    }

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    public void Add(string? text)
    {
        if (string.IsNullOrEmpty(text))
        {
            AddGap();
            return;
        }

        ref (string? Text, int Place) slot = ref recent[((text[0] * 61) + (text[text.Length / 2] * 11) + (text[^1] * 3) + text.Length) & (Remembered - 1)];
        if (slot.Text != text)
        {
            slot = (text, Pool(text));
        }

        places.Add(slot.Place);
    }

    public void AddGap() => places.Add(0);

    public override (Borrowed Values, Borrowed? Gaps, Borrowed[]? Pool) Send() => (places.Send().Values, null, [ends.Send().Values, Lend(bytes, length)]);

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    private int Pool(string text)
    {
        int written;
        while (!Encoding.UTF8.TryGetBytes(text, bytes.AsSpan(length), out written))
        {
            Grow(ref bytes, bytes.Length + 1L);
        }

        ends.Add(length += written);
        return pooled++;
    }
}
