using System.Buffers;
using System.Text;

namespace KerasCompat;

/// <summary>
/// A protocol buffer message, by field number. Serving needs a few of TensorFlow's, and has neither
/// Python nor a protobuf package. What is malformed throws <see cref="InvalidDataException"/>.
/// </summary>
internal sealed class Proto
{
    private const int Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5;

    private readonly List<Field> fields = [];

    public static Proto Parse(ReadOnlyMemory<byte> bytes)
    {
        Proto message = new();
        while (!bytes.IsEmpty)
        {
            long tag = ReadVarint(ref bytes);
            int kind = (int)(tag & 7);
            long value = kind is Varint or Delimited ? ReadVarint(ref bytes) : 0;
            long length = kind switch { Varint => 0, Delimited => value, Fixed64 => 8, Fixed32 => 4, _ => -1 };
            if (tag is < 8 or > uint.MaxValue || length < 0 || length > bytes.Length)
            {
                throw Malformed();
            }

            message.fields.Add(new((int)(tag >> 3), kind, value, bytes[..(int)length]));
            bytes = bytes[(int)length..];
        }

        return message;
    }

    public long Number(int number) => fields.FindLast(field => field.Number == number && field.Kind == Varint)?.Value ?? 0;

    public string Text(int number) => Texts(number).LastOrDefault() ?? "";

    public IEnumerable<string> Texts(int number) => Parts(number).Select(field => Encoding.UTF8.GetString(field.Bytes.Span));

    public Proto Child(int number) => Children(number).LastOrDefault() ?? new();

    /// <summary>Changes to a child are changes to this message.</summary>
    public IEnumerable<Proto> Children(int number) => Parts(number).Select(field => field.Message ??= Parse(field.Bytes));

    /// <summary>The entries of a map from strings to messages.</summary>
    public IEnumerable<(string Key, Proto Value)> Entries(int number) => Children(number).Select(entry => (entry.Text(1), entry.Child(2)));

    public Proto Entry(int number, string key) => Children(number).LastOrDefault(entry => entry.Text(1) == key)?.Child(2) ?? new();

    public Proto Add(int number, long value) => Add(new(number, Varint, value, default));

    public Proto Add(int number, string text) => Add(number, Encoding.UTF8.GetBytes(text));

    public Proto Add(int number, byte[] bytes) => Add(new(number, Delimited, 0, bytes));

    public Proto Add(int number, Proto child) => Add(new(number, Delimited, 0, default) { Message = child });

    public Proto AddEntry(int number, string key, Proto value) => Add(number, new Proto().Add(1, key).Add(2, value));

    public Proto Remove(int number)
    {
        fields.RemoveAll(field => field.Number == number);
        return this;
    }

    public void ChangeTexts(int number, Func<string, string> change)
    {
        string[] changed = [.. Texts(number).Select(change)];
        Remove(number);
        Array.ForEach(changed, text => Add(number, text));
    }

    public byte[] ToArray()
    {
        ArrayBufferWriter<byte> output = new();
        foreach (Field field in fields)
        {
            byte[]? child = field.Message?.ToArray();
            ReadOnlySpan<byte> bytes = child is null ? field.Bytes.Span : child;
            WriteVarint(output, ((long)field.Number << 3) + field.Kind);
            if (field.Kind is Varint or Delimited)
            {
                WriteVarint(output, field.Kind == Varint ? field.Value : bytes.Length);
            }

            output.Write(bytes);
        }

        return output.WrittenSpan.ToArray();
    }

    private static InvalidDataException Malformed() => new($"{SavedModelFolder.GraphFile} is truncated or damaged");

    private static long ReadVarint(ref ReadOnlyMemory<byte> bytes)
    {
        ReadOnlySpan<byte> span = bytes.Span;
        long value = 0;
        for (int i = 0; i < Math.Min(span.Length, 10); i++)
        {
            value |= (span[i] & 0x7FL) << (7 * i);
            if (span[i] < 0x80)
            {
                bytes = bytes[(i + 1)..];
                return value;
            }
        }

        throw Malformed();
    }

    private static void WriteVarint(ArrayBufferWriter<byte> output, long value)
    {
        ulong rest = (ulong)value;
        for (; rest >= 0x80; rest >>= 7)
        {
            output.Write([(byte)(rest | 0x80)]);
        }

        output.Write([(byte)rest]);
    }

    private IEnumerable<Field> Parts(int number) => fields.Where(field => field.Number == number && field.Kind == Delimited);

    private Proto Add(Field field)
    {
        fields.Add(field);
        return this;
    }

    private sealed record Field(int Number, int Kind, long Value, ReadOnlyMemory<byte> Bytes)
    {
        public Proto? Message { get; set; }
    }
}
