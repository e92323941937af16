using System.Buffers.Binary;
using System.Text;

namespace KerasCompat;

// NumPy pads strings with NULs, and so cannot tell those that a string ends in. Where there are any, the
// number of them in each string follows the data, as an int32. NumPy reads no further than the data.
internal static partial class Npy
{
    private const int CountBytes = sizeof(int);

    private static readonly UTF32Encoding Utf32 = new(!BitConverter.IsLittleEndian, byteOrderMark: false, throwOnInvalidCharacters: true);

    private static void WriteStrings(Stream stream, string[] texts, Shape shape)
    {
        bool isBinary = texts.Any(BinaryText.IsBinary);
        Func<string, byte[]> encode = isBinary ? BinaryText.ToBytes : Utf32.GetBytes;
        byte[] padded = new byte[Math.Max(4, texts.Select(text => encode(text).Length).DefaultIfEmpty().Max())];
        WriteHeader(stream, isBinary ? $"S{padded.Length}" : $"U{padded.Length / 4}", shape);
        foreach (string text in texts)
        {
            Array.Clear(padded);
            encode(text).CopyTo(padded, 0);
            stream.Write(padded);
        }

        foreach (string text in texts.Any(text => text.EndsWith('\0')) ? texts : [])
        {
            BinaryPrimitives.WriteInt32LittleEndian(padded, text.Length - text.AsSpan().TrimEnd('\0').Length);
            stream.Write(padded, 0, CountBytes);
        }
    }

    private static string[] ReadStrings(CheckedReader reader, Header header, int count, bool hasNulCounts)
    {
        UTF32Encoding utf32 = new(BitConverter.IsLittleEndian == header.Swapped, byteOrderMark: false, throwOnInvalidCharacters: true);
        string[] texts = new string[count];
        for (int i = 0; i < count; i++)
        {
            byte[] padded = reader.Read(checked((int)header.ItemSize));
            texts[i] = header.Kind == 'S' ? BinaryText.FromBytes(padded.AsSpan().TrimEnd((byte)0)) : utf32.GetString(padded).TrimEnd('\0');
        }

        for (int i = 0; hasNulCounts && i < count; i++)
        {
            uint nuls = BinaryPrimitives.ReadUInt32LittleEndian(reader.Read(CountBytes));
            texts[i] += nuls <= header.Width ? new string('\0', (int)nuls) : throw new InvalidDataException("other bytes follow its data.");
        }

        return texts;
    }
}
