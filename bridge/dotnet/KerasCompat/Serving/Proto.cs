using System.Buffers;
using System.Text;
using static KerasCompat.ProtoReader;

namespace KerasCompat;

/// <summary>
/// A protocol buffer message, by field number. Serving needs a few of TensorFlow's and ONNX's, and has neither
/// Python nor a protobuf package. What is malformed throws <see cref="InvalidDataException"/>.
/// </summary>
/// <param name="source">What an error calls the file that the message comes from.</param>
internal sealed class Proto(string source = "")
{
    private readonly List<Field> fields = [];

    public static Proto Parse(ArraySegment<byte> bytes, string source)
    {
        Proto message = new(source);
        using MemoryStream stream = new(bytes.Array!, bytes.Offset, bytes.Count);
        foreach (Place place in new ProtoReader(stream, source).Fields(bytes.Count))
        {
            message.Add(new(place.Number, place.Kind, place.Value, bytes[(int)place.Start..(int)place.End]));
        }

        return message;
    }

    public long Number(int number) => fields.FindLast(field => field.Number == number && field.Kind == Varint)?.Value ?? 0;

    public string Text(int number) => Texts(number).LastOrDefault() ?? "";

    public IEnumerable<string> Texts(int number) => Parts(number).Select(field => Encoding.UTF8.GetString(field.Bytes.AsSpan()));

    public Proto Child(int number) => Children(number).LastOrDefault() ?? new();

    /// <summary>Changes to a child are changes to this message.</summary>
    public IEnumerable<Proto> Children(int number) => Parts(number).Select(field => field.Message ??= Parse(field.Bytes, source));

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

    public void RemoveEntry(int number, string key) =>
        fields.RemoveAll(field => field.Number == number && (field.Message ?? Parse(field.Bytes, source)).Text(1) == key);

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
            ReadOnlySpan<byte> bytes = child is null ? field.Bytes.AsSpan() : child;
            WriteVarint(output, ((long)field.Number << 3) + field.Kind);
            if (field.Kind is Varint or Delimited)
            {
                WriteVarint(output, field.Kind == Varint ? field.Value : bytes.Length);
            }

            output.Write(bytes);
        }

        return output.WrittenSpan.ToArray();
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

    private sealed record Field(int Number, int Kind, long Value, ArraySegment<byte> Bytes)
    {
        public Proto? Message { get; set; }
    }
}
