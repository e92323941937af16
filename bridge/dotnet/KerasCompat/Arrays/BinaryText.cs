using System.Buffers;
using System.Text;
using System.Text.RegularExpressions;
using System.Text.Unicode;

namespace KerasCompat;

/// <summary>
/// TensorFlow's strings are any bytes, and .NET's are UTF-16. So that none is lost, a byte that is no part of
/// UTF-8 is held as the lone surrogate U+DC00 plus its value, which no text has. Python calls this surrogateescape.
/// </summary>
internal static partial class BinaryText
{
    private const int Escape = 0xDC00;

    /// <summary>Whether it holds bytes that are not UTF-8.</summary>
    public static bool IsBinary(string text) => EscapedByte().IsMatch(text);

    public static string FromBytes(ReadOnlySpan<byte> bytes)
    {
        if (Utf8.IsValid(bytes))
        {
            return Encoding.UTF8.GetString(bytes);
        }

        char[] text = new char[bytes.Length];
        int length = 0;
        while (!bytes.IsEmpty)
        {
            if (Rune.DecodeFromUtf8(bytes, out Rune rune, out int used) == OperationStatus.Done)
            {
                length += rune.EncodeToUtf16(text.AsSpan(length));
                bytes = bytes[used..];
            }
            else
            {
                text[length++] = (char)(Escape + bytes[0]);
                bytes = bytes[1..];
            }
        }

        return new(text, 0, length);
    }

    public static byte[] ToBytes(string text)
    {
        if (!IsBinary(text))
        {
            return Encoding.UTF8.GetBytes(text);
        }

        byte[] bytes = new byte[Encoding.UTF8.GetMaxByteCount(text.Length)];
        int length = 0;
        for (ReadOnlySpan<char> rest = text; !rest.IsEmpty;)
        {
            if (rest[0] - Escape is >= 0x80 and <= 0xFF)
            {
                bytes[length++] = (byte)(rest[0] - Escape);
                rest = rest[1..];
            }
            else
            {
                Rune.DecodeFromUtf16(rest, out Rune rune, out int used);
                length += rune.EncodeToUtf8(bytes.AsSpan(length));
                rest = rest[used..];
            }
        }

        return bytes[..length];
    }

    /// <summary>Half of a character, as a cut in the wrong place leaves, becomes U+FFFD. Bytes stay.</summary>
    public static string Mended(string text) => text.AsSpan().ContainsAnyInRange('\uD800', '\uDFFF') ? FromBytes(ToBytes(text)) : text;

    /// <summary>As Python writes bytes: <c>b'\x89PNG'</c>.</summary>
    public static string Literal(string text) =>
        $"b'{string.Concat(ToBytes(text).Select(value => value is >= 0x20 and < 0x7F and not ((byte)'\\' or (byte)'\'') ? $"{(char)value}" : $"\\x{value:x2}"))}'";

    [GeneratedRegex(@"(?<![\uD800-\uDBFF])[\uDC80-\uDCFF]")]
    private static partial Regex EscapedByte();
}
