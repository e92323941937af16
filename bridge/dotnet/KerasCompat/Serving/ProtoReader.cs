namespace KerasCompat;

/// <summary>Finds the fields of protocol buffer messages in a stream, without reading what they hold.</summary>
/// <param name="stream">It must be able to seek.</param>
/// <param name="source">What an error calls the file.</param>
internal sealed class ProtoReader(Stream stream, string source)
{
    public const int Varint = 0, Delimited = 2;

    private const int Fixed64 = 1, Fixed32 = 5;

    /// <summary>The fields from the stream's position on. At each one, the stream is at its start, and the caller may move it.</summary>
    public IEnumerable<Place> Fields(long end)
    {
        while (stream.Position < end)
        {
            long tag = ReadVarint();
            int kind = (int)(tag & 7);
            long value = kind is Varint or Delimited ? ReadVarint() : 0;
            long start = stream.Position, length = kind switch { Varint => 0, Delimited => value, Fixed64 => 8, Fixed32 => 4, _ => -1 };
            if (tag is < 8 or > uint.MaxValue || length < 0 || length > end - start)
            {
                throw Malformed();
            }

            yield return new((int)(tag >> 3), kind, value, start, start + length);
            stream.Position = start + length;
        }
    }

    /// <summary>What the current field holds.</summary>
    public byte[] Read(Place field)
    {
        byte[] bytes = new byte[field.End - field.Start];
        stream.ReadExactly(bytes);
        return bytes;
    }

    private InvalidDataException Malformed() => new($"{source} is truncated or damaged");

    private long ReadVarint()
    {
        long value = 0;
        for (int shift = 0; shift < 64 && stream.ReadByte() is >= 0 and int next; shift += 7)
        {
            value |= (next & 0x7FL) << shift;
            if (next < 0x80)
            {
                return value;
            }
        }

        throw Malformed();
    }

    internal readonly record struct Place(int Number, int Kind, long Value, long Start, long End);
}
